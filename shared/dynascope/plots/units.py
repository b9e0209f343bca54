"""Coordinates and words in the units of a series."""

from typing import Any

from numpy.typing import ArrayLike, NDArray

from dynascope.time_axis import TimeAxis

_CLOCK_UNITS = (("days", 86_400.0), ("h", 3_600.0), ("min", 60.0), ("s", 1.0), ("ms", 0.001))
# A week reads best as 168 h, and an hour as 60 min.
_FEWEST_OF_A_UNIT = {"days": 60, "h": 3, "min": 3, "s": 1, "ms": 0}
_PLURALS: dict[str | None, str] = {
    "month": "months",
    "business_day": "business days",
    "year": "years",
}


def duration_scale(time: TimeAxis, longest: float) -> tuple[float, str]:
    """The size of one sample, and its unit, for showing durations of up to `longest` samples."""
    if time.kind == "index":
        return time.step, "samples"
    if time.unit != "s":
        return time.step, _PLURALS.get(time.unit, time.unit or "time units")
    seconds = abs(time.duration(longest))
    unit, size = next(u for u in _CLOCK_UNITS if seconds / u[1] >= _FEWEST_OF_A_UNIT[u[0]])
    return time.step / size, unit


def duration_text(time: TimeAxis, samples: float) -> str:
    """A lag or a period in words, such as `24 h`."""
    scale, unit = duration_scale(time, samples)
    return f"{float(f'{samples * scale:.4g}'):g} {unit}"


def time_coordinates(time: TimeAxis, indices: ArrayLike) -> tuple[NDArray[Any], str]:
    """Where the samples at `indices` lie on a plotted time axis, and that axis's label."""
    times = time.times(indices)
    if time.kind == "clock":
        return times, f"time ({time.zone})" if time.zone else "time"
    name = "sample" if time.kind == "index" else "age" if time.direction == "past" else "time"
    return times, f"{name} ({time.unit})" if time.unit else name
