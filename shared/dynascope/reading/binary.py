"""Formats whose values are already typed: npy, npz, Parquet, WAV and MATLAB."""

import io
import math
import struct
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any, BinaryIO

import numpy as np
import polars as pl
import scipy
from numpy.typing import NDArray

from dynascope.errors import InputError
from dynascope.reading.table import Context, Table, listed, named

_RATE_NAMES = frozenset({"fs", "sr", "srate", "samplerate", "sample_rate", "sampling_rate"})
_BLOCK = 1 << 20
_MAT_MATRIX, _MAT_COMPRESSED = 14, 15
_MAT_NUMBERS = frozenset({1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18})


def read_npy(file: BinaryIO, context: Context) -> Table:
    context.note(format="npy")
    array = _load_npy(file, context)
    if array.dtype.names:
        return _variables_table({name: array[name] for name in array.dtype.names}, context)
    return array_table(_upright(array, context), context)


def read_npz(archive: zipfile.ZipFile, context: Context) -> Table:
    context.note(format="npz")
    arrays = {
        n.removesuffix(".npy"): _load_npy(archive.open(n), context) for n in archive.namelist()
    }
    return _variables_table(arrays, context)


def read_parquet(file: BinaryIO, context: Context) -> Table:
    context.note(format="parquet")
    scan = pl.scan_parquet(file).select(~pl.selectors.nested() & ~pl.selectors.binary())
    rows, columns = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    context.require_shape(rows, columns)
    context.limits.require_bytes(8 * rows * columns)
    frame = scan.collect()
    return Table(named(frame, frame.columns))


def read_wav(file: BinaryIO, context: Context) -> Table:
    content = file.read()
    bits = content.find(b"fmt ") + 22
    context.limits.require_values((len(content) - 1_000) * 8 / max(content[bits], 8))
    rate, samples = scipy.io.wavfile.read(io.BytesIO(content))
    if content.startswith(b"RIFF") and int.from_bytes(content[4:8], "little") > len(content):
        context.warn("The file is shorter than its header says, so its end may be lacking.")
    if content[bits] == 24:  # scipy leaves these in the high bytes of 32.
        samples = samples >> 8
    context.note(format="wav", sample_rate=rate)
    context.suggest(step=1 / rate, time_unit="s")
    context.options = context.options.model_copy(
        update={"missing": context.options.missing or ["none"]}
    )
    return array_table(samples, context)


def read_mat(file: BinaryIO, context: Context) -> Table:
    context.note(format="mat")
    content = file.read()
    if content.startswith(b"MATLAB 7.3"):
        raise InputError("This is a version 7.3 MATLAB file. Save it again with `save -v7`.")
    _check_mat(
        memoryview(content)[128:], "<" if content[126:128] == b"IM" else ">", context, [0, 0]
    )
    variables = scipy.io.loadmat(io.BytesIO(content), simplify_cells=True)
    return _variables_table(dict(_flattened(variables)), context)


def array_table(array: NDArray[Any], context: Context) -> Table:
    """A vector, or one row for each time. No column is taken for the time unless it is named."""
    if array.ndim not in (1, 2):
        raise InputError(
            f"The array has {array.ndim} dimensions. Send a vector, or one row for each time."
        )
    if array.ndim == 1:
        return Table([_column(array).alias("value")], time_by=None)
    context.require_shape(*array.shape)
    return Table(named(map(_column, array.T), [""] * array.shape[1]), time_by=None)


def _load_npy(file: IO[bytes], context: Context) -> NDArray[Any]:
    npy = np.lib.format
    first_version = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(
        file
    )
    if dtype.hasobject:
        raise InputError("The array holds pickled objects, which are never loaded. Save numbers.")
    context.limits.require_values(math.prod(shape))
    context.limits.require_bytes(math.prod(shape) * dtype.itemsize)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _upright(array: NDArray[Any], context: Context) -> NDArray[Any]:
    """Time runs along a matrix's longer side."""
    array = np.atleast_1d(array.squeeze())
    if array.ndim == 2 and array.shape[1] > array.shape[0]:
        context.warn("The matrix is wider than it is long, so each row was read as a channel.")
        return array.T
    return array


def _column(vector: NDArray[Any]) -> pl.Series:
    if vector.dtype.kind == "c":
        raise InputError("The values are complex. Send their real part or their magnitude.")
    if vector.dtype.kind in "Mm":
        return pl.Series(vector.astype(f"{vector.dtype.kind}8[us]"))
    return pl.Series(vector.astype(str if vector.dtype.kind in "SU" else np.float64, copy=False))


def _variables_table(variables: dict[str, NDArray[Any]], context: Context) -> Table:
    """The variables of one length, as columns: that of the one asked for, or the longest."""
    arrays = {name: array.squeeze() for name, array in variables.items()}
    for name, array in arrays.items():
        if name.rpartition(".")[2].lower() in _RATE_NAMES and array.size == 1 and array > 0:
            context.note(sample_rate=float(array))
            context.suggest(step=1 / float(array), time_unit="s")
    lengths = {name: max(array.shape) for name, array in arrays.items() if array.ndim in (1, 2)}
    if not lengths:
        raise InputError("The file holds no vector or matrix of numbers. Send one that does.")
    asked = [lengths[name] for name in context.options.column if name in lengths]
    length = asked[0] if asked else max(lengths.values())
    if others := [name for name in lengths if lengths[name] != length]:
        context.warn(f"Left out for their different length: {listed(others)}.")
    context.limits.require_values(sum(array.size for array in arrays.values()))
    columns, names = [], []
    for name in (name for name in lengths if lengths[name] == length):
        parts = array_table(_upright(arrays[name], context), context).columns
        columns += parts
        names += [f"{name} {part.name}" if len(parts) > 1 else name for part in parts]
    return Table(named(columns, names))


def _flattened(variables: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif (
            isinstance(value, np.ndarray | int | float) and np.asarray(value).dtype.kind in "biufc"
        ):
            yield prefix + name, np.asarray(value)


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
            if flags & 0xFF != 17:  # An opaque object has no dimensions.
                held[1] += abs(math.prod(np.frombuffer(parts[1][1], f"{order}i4").tolist()))
                context.limits.require_values(held[1])
            if flags & 0xFF >= 4 and flags & 0xFF <= 15:
                expected = 4 + 2 * (flags & 0xFF == 5) + bool(flags & 0x800)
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
        if start + size > min(end, len(content)) or kind not in {*_MAT_NUMBERS, 14, 15}:
            raise ValueError("an element is malformed")
        yield kind, content[start : start + size]
        position = end
