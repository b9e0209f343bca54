"""Formats whose values are already typed: npy, npz, Parquet and WAV."""

import io
import math
import subprocess
import sys
import zipfile
from typing import IO, Any, BinaryIO

import numpy as np
import polars as pl
import scipy
from numpy.typing import NDArray

from dynascope.errors import InputError, TooLargeError
from dynascope.reading.formats import parquet_decoder
from dynascope.reading.table import Context, Table, listed, named, to_column
from dynascope.reading.timing.time_columns import name_rank

_RATE_NAMES = frozenset({"fs", "sr", "srate", "samplerate", "sample_rate", "sampling_rate"})
_PATIENCE = 120


def read_npy(file: BinaryIO, context: Context) -> Table:
    context.note(format="npy")
    array = _load_npy(file, context)
    if array.dtype.names:
        return variables_table({name: array[name] for name in array.dtype.names}, context)
    return array_table(_upright(array, context), context)


def read_npz(archive: zipfile.ZipFile, context: Context) -> Table:
    context.note(format="npz")
    arrays = {
        n.removesuffix(".npy"): _load_npy(archive.open(n), context) for n in archive.namelist()
    }
    return variables_table(arrays, context)


def read_parquet(file: BinaryIO, context: Context) -> Table:
    context.note(format="parquet")
    limits = context.limits
    decode = _decode_apart if limits.isolate else parquet_decoder.decode
    frame = decode(file, limits.values, limits.bytes)
    if frame is None:
        raise TooLargeError(
            f"The file holds more than the limit of {limits.values:,} values or {limits.bytes:,} "
            "bytes after decompression. Send fewer rows or columns, or raise the limit."
        )
    context.require_shape(*frame.shape)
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


def array_table(array: NDArray[Any], context: Context) -> Table:
    """A vector, or one row for each time. No column is taken for the time unless it is named."""
    if array.ndim not in (1, 2):
        raise InputError(
            f"The array has {array.ndim} dimensions. Send a vector, or one row for each time."
        )
    if array.ndim == 1:
        return Table([to_column(array).alias("value")], time_by=None)
    context.require_shape(*array.shape)
    return Table(named(map(to_column, array.T), [""] * array.shape[1]), time_by=None)


def _decode_apart(file: BinaryIO, most_values: int, most_bytes: int) -> pl.DataFrame | None:
    command = [sys.executable, "-P", parquet_decoder.__file__, str(most_values), str(most_bytes)]
    try:
        done = subprocess.run(command, input=file.read(), capture_output=True, timeout=_PATIENCE)
    except subprocess.TimeoutExpired:
        raise ValueError("decoding does not end") from None
    if done.returncode == parquet_decoder.TOO_LARGE:
        return None
    if done.returncode:
        raise ValueError("its structure is not valid")
    return pl.read_ipc_stream(done.stdout)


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


def variables_table(variables: dict[str, NDArray[Any]], context: Context) -> Table:
    """The variables of one length, as columns: that of the one asked for, or the longest."""
    arrays = {name: array.squeeze() for name, array in variables.items()}
    has_times = any(name_rank(name) and array.size > 1 for name, array in arrays.items())
    for name, array in () if has_times else arrays.items():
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
