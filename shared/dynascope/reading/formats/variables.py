"""Arrays as tables: one alone, or the named variables of an npz or MATLAB file."""

import zipfile
from typing import Any

from numpy.typing import NDArray

from dynascope.errors import InputError
from dynascope.reading.context import Context
from dynascope.reading.formats.arrays import load_npy, upright
from dynascope.reading.names import listed
from dynascope.reading.table import Table, named, to_column
from dynascope.reading.timing.time_columns import name_rank

_RATE_NAMES = frozenset({"fs", "sr", "srate", "samplerate", "sample_rate", "sampling_rate"})


def read_npz(archive: zipfile.ZipFile, context: Context) -> Table:
    context.note(format="npz")
    members = archive.namelist()
    arrays = {name.removesuffix(".npy"): load_npy(archive.open(name), context) for name in members}
    return variables_table(arrays, context)


def array_table(array: NDArray[Any], context: Context) -> Table:
    """A vector, or one row for each time. No column is taken for the time unless it is named."""
    if array.dtype.names:
        return variables_table({name: array[name] for name in array.dtype.names}, context)
    if array.ndim not in (1, 2):
        raise InputError(
            f"The array has {array.ndim} dimensions. Send a vector, or one row for each time."
        )
    if array.ndim == 1:
        return Table([to_column(array).alias("value")], time_by=None)
    context.require_shape(*array.shape)
    return Table(named(map(to_column, array.T), [""] * array.shape[1]), time_by=None)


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
        parts = array_table(upright(arrays[name], context), context).columns
        columns += parts
        names += [f"{name} {part.name}" if len(parts) > 1 else name for part in parts]
    return Table(named(columns, names))
