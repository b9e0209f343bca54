"""Values without times as a series. This needs no table, so an array never waits for polars."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dynascope.errors import InputError
from dynascope.reading.context import Context
from dynascope.reading.options import Reading, ReadOptions
from dynascope.reading.sentinels import blank_sentinels, question_sentinels
from dynascope.series import Series
from dynascope.time_axis import TimeAxis


def is_taken_whole(array: NDArray[Any], options: ReadOptions) -> bool:
    """Whether each column of an array is simply a channel."""
    chooses = options.column or options.exclude or options.time_column or options.stack_months
    is_numbers = array.dtype.kind in "biuf" and array.ndim in (1, 2) and array.size > 0
    return is_numbers and options.kind == "samples" and not chooses


def array_reading(array: NDArray[Any], context: Context) -> Reading:
    """A vector, or one row for each time. The array is used up."""
    data = np.require(np.atleast_2d(array.T), np.float64, ["C", "W"])
    context.require_shape(*data.T.shape)
    context.limits.require_values(data.size)
    context.note(time_column=None)
    blank_sentinels(data, context)
    names = ["value"] if array.ndim == 1 else [str(index + 1) for index in range(len(data))]
    return Reading(untimed_series(names, data, context), context.read_as, context.warnings)


def untimed_series(
    names: list[str], data: NDArray[np.float64], context: Context, *, marks_missing: bool = False
) -> Series:
    options = context.options
    if options.resample:
        raise InputError(
            "`resample` needs the rows' times, and none were found. Set `time_column`."
        )
    if skipped := context.read_as.get("skipped_rows"):
        context.warn(
            f"Rows without values were skipped ({skipped:,}). Write `NaN` for a missing value."
        )
    axis = TimeAxis()
    if options.step or options.time_unit or options.time_direction == "past":
        axis = TimeAxis(kind="numeric", step=options.step or 1.0, unit=options.time_unit)
    if options.time_direction == "past":  # The first row is the present.
        oldest = axis.duration(data.shape[1] - 1)
        data, axis = data[:, ::-1], axis.model_copy(update={"start": oldest, "direction": "past"})
    series = Series(data, tuple(names), axis)
    question_sentinels(series, context, only_warn=marks_missing)
    series.require_numbers()
    return series
