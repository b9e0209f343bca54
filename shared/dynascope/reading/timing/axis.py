"""The time axis of a grid, with the clock changes that its rows went through."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dynascope.errors import InputError
from dynascope.reading.context import Context
from dynascope.reading.timing.spacing import rounded
from dynascope.reading.timing.times import Times, require_dates
from dynascope.time_axis import MICROSECONDS, ClockChange, TimeAxis, offset_text

_MOST_CHANGES = 2_000


def make_axis(
    times: Times, start: float, step: float, context: Context, slots: NDArray[Any] | None = None
) -> TimeAxis:
    """`start` and `step` are in the terms of `times.values`; `slots` place the rows on the grid."""
    changes = _clock_changes(times, start, step, slots)
    if changes:
        context.note(clock_changes=len(changes))
    reading = start + (0 if times.shifts is None else times.shifts[0])
    first: float | str = float(-reading if times.direction == "past" else reading) + 0.0
    if times.kind == "clock":
        moment = require_dates(np.array([reading]), "time")[0]
        first = np.datetime64(round(moment), "us").item().isoformat()
        if times.offsets is not None:
            first = f"{first}{offset_text(int(np.ravel(times.offsets)[0]) // MICROSECONDS)}"
    return TimeAxis(
        kind=times.kind,
        start=first,
        step=rounded(step / times.scale, 16) if times.kind == "clock" else step,
        unit=times.unit,
        zone=times.zone,
        direction=times.direction,
        clock_changes=changes,
    )


def _clock_changes(
    times: Times, start: float, step: float, slots: NDArray[Any] | None
) -> tuple[ClockChange, ...]:
    shifts = times.shifts
    offsets = times.offsets if isinstance(times.offsets, np.ndarray) else None
    varying = [np.diff(array) != 0 for array in (shifts, offsets) if array is not None]
    rows = np.flatnonzero(np.any(varying, axis=0)) + 1
    if len(rows) > _MOST_CHANGES:
        raise InputError(
            "The rows keep switching between zones. Set `timezone` to show them in one."
        )
    constant = times.offsets // MICROSECONDS if isinstance(times.offsets, int) else None
    return tuple(
        ClockChange(
            index=np.ceil((times.values[row] - start) / step) if slots is None else slots[row],
            shift=0 if shifts is None else (shifts[row] - shifts[row - 1]) / times.scale,
            offset=constant if offsets is None else offsets[row] // MICROSECONDS,
        )
        for row in rows
    )
