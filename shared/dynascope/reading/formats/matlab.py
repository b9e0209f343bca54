"""MATLAB files of versions 5 to 7."""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import scipy

from dynascope.errors import InputError
from dynascope.reading.context import Context
from dynascope.reading.formats.variables import variables_table
from dynascope.reading.table import Table, flattened

_BLOCK = 1 << 20
_MAT_MATRIX, _MAT_COMPRESSED = 14, 15
_MAT_NUMBERS = frozenset({1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18})
_MAT_ELEMENTS = _MAT_NUMBERS | {_MAT_MATRIX, _MAT_COMPRESSED}
_NUMERIC_CLASSES, _SPARSE, _OPAQUE, _COMPLEX = range(4, 16), 5, 17, 0x800


def read_mat(file: BinaryIO, context: Context) -> Table:
    context.note(format="mat")
    content = file.read()
    if content.startswith(b"MATLAB 7.3"):
        raise InputError("This is a version 7.3 MATLAB file. Save it again with `save -v7`.")
    _check_mat(
        memoryview(content)[128:], "<" if content[126:128] == b"IM" else ">", context, [0, 0]
    )
    try:
        variables = scipy.io.loadmat(io.BytesIO(content), simplify_cells=True)
    except scipy.io.matlab.MatReadError as error:
        raise ValueError(error) from None
    arrays = {
        name: np.asarray(value)
        for name, value in flattened(variables).items()
        if isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "biufc"
    }
    return variables_table(arrays, context)


def _check_mat(content: memoryview, order: str, context: Context, held: list[int]) -> None:
    """Walk a MATLAB file's elements, whose sizes and types scipy would trust.

    `held` adds up the bytes and the values met so far.
    """
    for kind, data in _mat_elements(content, order):
        if kind == _MAT_COMPRESSED:
            # The element inside declares its size, which is checked before it is unpacked.
            size = struct.unpack(f"{order}II", zlib.decompressobj().decompress(data[:_BLOCK], 8))[1]
            held[0] += size
            context.limits.require_bytes(held[0])
            inner = zlib.decompressobj().decompress(data, size + 8)
            _check_mat(memoryview(inner), order, context, held)
        elif kind == _MAT_MATRIX and len(data):
            parts = list(_mat_elements(data, order))
            flags = struct.unpack_from(f"{order}I", parts[0][1])[0]
            if flags & 0xFF != _OPAQUE:
                held[1] += abs(math.prod(np.frombuffer(parts[1][1], f"{order}i4").tolist()))
                context.limits.require_values(held[1])
            if flags & 0xFF in _NUMERIC_CLASSES:
                expected = 4 + 2 * (flags & 0xFF == _SPARSE) + bool(flags & _COMPLEX)
                if len(parts) != expected or any(part[0] not in _MAT_NUMBERS for part in parts):
                    raise ValueError("an array is malformed")
            _check_mat(data, order, context, held)


def _mat_elements(content: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    position = 0
    while position < len(content):
        kind, size = struct.unpack_from(f"{order}II", content, position)
        start, end = (
            position + 8,
            position + 8 + size + (0 if kind == _MAT_COMPRESSED else -size % 8),
        )
        if kind >> 16:  # Up to four bytes share the tag.
            kind, size, start, end = kind & 0xFFFF, kind >> 16, position + 4, position + 8
        if start + size > min(end, len(content)) or kind not in _MAT_ELEMENTS:
            raise ValueError("an element is malformed")
        yield kind, content[start : start + size]
        position = end
