"""From a table to a series, whatever the table came from."""

from dataclasses import replace

import numpy as np
import polars as pl

from dynascope.errors import InputError
from dynascope.reading.channels import Rows, gather_channels
from dynascope.reading.context import Context
from dynascope.reading.options import Reading
from dynascope.reading.sentinels import question_sentinels
from dynascope.reading.table import Table
from dynascope.reading.timing.clock import follow_clock
from dynascope.reading.timing.duplicates import in_order
from dynascope.reading.timing.grid import on_grid
from dynascope.reading.timing.resampling import count_events
from dynascope.reading.timing.time_columns import find_times
from dynascope.reading.timing.times import Times
from dynascope.reading.untimed import untimed_series
from dynascope.series import Series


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
    elif (rows := gather_channels(table, times, used, context)).times:
        series = _timed(rows, rows.times, table, context)
    else:
        series = untimed_series(rows.names, rows.data, context, marks_missing=table.marks_missing)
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


def _timed(rows: Rows, times: Times, table: Table, context: Context) -> Series:
    as_written = Series(rows.data, tuple(rows.names))
    question_sentinels(as_written, context, only_warn=table.marks_missing)
    as_written.require_numbers()
    data = rows.data
    is_even = times.even_step is not None
    if not is_even:
        gaps = np.diff(times.values)
        if np.count_nonzero(gaps < 0) > 3 * np.count_nonzero(gaps > 0):
            context.note(order="reversed")
            times, data = times.take(slice(None, None, -1)), data[:, ::-1]
    if times.kind == "clock":
        times, data = follow_clock(times, data, context)
    if not is_even or times.shifts is not None:
        times, data = in_order(rows.names, times, data, context)
    axis, data = on_grid(times, data, context)
    series = Series(data, tuple(rows.names), axis)
    if context.options.resample:  # A coarse grid may miss every value.
        series.require_numbers()
    return series
