"""From a table to a series, whatever the table came from."""

from dataclasses import replace

import numpy as np
import polars as pl

from dynascope.errors import InputError
from dynascope.reading.channels import Rows, gather_channels
from dynascope.reading.options import Reading
from dynascope.reading.table import Context, Table
from dynascope.reading.timing.clock import follow_clock
from dynascope.reading.timing.duplicates import in_order
from dynascope.reading.timing.grid import on_grid
from dynascope.reading.timing.resampling import count_events
from dynascope.reading.timing.time_columns import find_times
from dynascope.reading.timing.times import Times
from dynascope.series import Series
from dynascope.time_axis import TimeAxis


def to_reading(table: Table, context: Context) -> Reading:
    if not table.columns or not len(table.columns[0]):
        raise InputError("The series is empty. Send at least one value.")
    table = replace(table, columns=[_decategorised(column) for column in table.columns])
    times, used = find_times(table, context)
    context.note(time_column=used[0] if used else None)
    if len(used) > 1:
        context.note(time_columns=used)
    if context.options.kind == "events":
        series = _events(times, context)
    else:
        rows = gather_channels(table, times, used, context)
        series = _timed(rows, rows.times, context) if rows.times else _untimed(rows, context)
    series.require_numbers()
    return Reading(series, context.read_as, context.warnings, table.name)


def _decategorised(column: pl.Series) -> pl.Series:
    return column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column


def _events(times: Times | None, context: Context) -> Series:
    if times is None:
        raise InputError("No column holds the times of the events. Name it with `time_column`.")
    if times.kind == "clock" and (context.options.timezone or times.offsets is not None):
        times, _ = follow_clock(times, np.zeros((1, len(times.values))), context)
    axis, counts = count_events(times, context)
    return Series(counts, ("events",), axis, "events")


def _timed(rows: Rows, times: Times, context: Context) -> Series:
    data = rows.data
    is_even = times.even_step is not None
    if not is_even:
        Series(data, tuple(rows.names)).require_numbers()
        gaps = np.diff(times.values)
        if np.count_nonzero(gaps < 0) > 3 * np.count_nonzero(gaps > 0):
            context.note(order="reversed")
            times, data = times.take(slice(None, None, -1)), data[:, ::-1]
    if times.kind == "clock":
        times, data = follow_clock(times, data, context)
    if not is_even or times.shifts is not None:
        times, data = in_order(rows.names, times, data, context)
    axis, data = on_grid(times, data, context)
    return Series(data, tuple(rows.names), axis)


def _untimed(rows: Rows, context: Context) -> Series:
    options = context.options
    if options.resample:
        raise InputError(
            "`resample` needs the rows' times, and none were found. Set `time_column`."
        )
    if skipped := context.read_as.get("skipped_rows"):
        context.warn(
            f"Rows without values were skipped ({skipped:,}). Write `NaN` for a missing value."
        )
    data, axis = rows.data, TimeAxis()
    if options.step or options.time_unit or options.time_direction == "past":
        axis = TimeAxis(kind="numeric", step=options.step or 1.0, unit=options.time_unit)
    if options.time_direction == "past":  # The first row is the present.
        oldest = axis.duration(data.shape[1] - 1)
        data, axis = data[:, ::-1], axis.model_copy(update={"start": oldest, "direction": "past"})
    return Series(data, tuple(rows.names), axis)
