"""Times of day and elapsed times, such as `09:30`, which carry no date."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dynascope.errors import InputError
from dynascope.reading.cells import words
from dynascope.reading.context import Context
from dynascope.reading.names import quoted
from dynascope.reading.options import AmbiguityError
from dynascope.reading.table import Table
from dynascope.reading.timing.dates import DAY, HOUR, parse_dates
from dynascope.reading.timing.times import Times, filled, require_filled
from dynascope.reading.values import holds_numbers
from dynascope.time_axis import MICROSECONDS

DURATION = r"^(\d{1,5}) days?,? (\d\d?:.*)"
_TWO_FIELDS = r"^\s*(\d{1,4}):([0-5]\d(?:[.,]\d+)?)\s*$"
_MILLISECONDS = r"^(\d+:\d\d):(\d{3})$"
_HOUR_WORDS = frozenset(
    {"h", "hh", "hhmm", "hr", "hour", "hours", "day", "clock", "local", "utc"}
    | {"uhrzeit", "heure", "hora"}
)
_MORNING = 5
_MINUTE_WORDS = frozenset({"ss", "mmss", "sec"})


def elapsed_times(column: pl.Series, table: Table, context: Context) -> Times:
    """Seconds since the first midnight, or since a stopwatch was started."""
    if column.dtype == pl.String and re.fullmatch(_MILLISECONDS, column[0] or ""):
        column = column.str.replace(_MILLISECONDS, "$1.$2")
    if column.dtype == pl.String and re.match(_TWO_FIELDS, column[0] or ""):
        if column.str.contains(_TWO_FIELDS).fill_null(False).all():
            return Times(_from_two_fields(column, table, context), "numeric")
        column = _with_hours(column)
    clock = time_of_day(column, table, context)
    require_whole_day(clock, column.name)
    return Times(_unwrapped(clock, DAY) / MICROSECONDS, "numeric")


def time_of_day(column: pl.Series, table: Table, context: Context) -> NDArray[np.int64]:
    """Microseconds since midnight, from a time, an hour, or digits such as 930 or 93000."""
    require_filled(column.is_null(), column, table)
    if column.dtype == pl.Duration:
        return column.dt.total_microseconds().to_numpy()
    if column.dtype == pl.Time:
        return (column.to_physical() // 1_000).to_numpy()
    if holds_numbers(column, context):
        numbers = filled(column, table, context).clip(0, 1e6)
        if numbers.max() <= 24:
            minutes = np.rint(numbers % 1 * 100)
            if minutes.max() < 60 and (minutes % 25).any():  # 10.15 is a quarter past ten.
                numbers = np.floor(numbers) + minutes / 60
            return np.asarray(np.rint(numbers * HOUR), np.int64)
        digits = pl.Series(column.name, numbers).cast(pl.Int64).cast(pl.String)
        column = digits.str.zfill(4 if numbers.max() <= 2400 else 6)
    clock = column.cast(pl.String).str.strip_chars().str.replace(r"^1899-12-3[01] ", "")
    days = clock.str.extract(DURATION).cast(pl.Int64).fill_null(0).to_numpy()
    clock = clock.str.replace(DURATION, "$2").str.replace(r"^(\d\d?:\d\d\.\d+)$", "00:$1")
    if unit_in_name(column.name) == "min":
        clock = clock.str.replace(_TWO_FIELDS, "0:$1:$2")
    hours = clock.str.extract(r"^(\d+):").cast(pl.Int16, strict=False).fill_null(0)
    if (hours > 24).any():  # A duration, as a spreadsheet shows it.
        days = days + (hours // 24).to_numpy()
        clock = (hours % 24).cast(pl.String).str.zfill(2) + clock.str.replace(r"^\d+", "")
    scratch = Context(context.options, context.limits)
    readings = parse_dates(("1970-01-01 " + clock).alias(column.name), table, scratch)
    return np.asarray(readings.clock + DAY * days)


def require_whole_day(clock: NDArray[np.int64], name: str) -> None:
    """Refuse times that step back from 12 to 1 o'clock: sorted, the afternoon would come first."""
    gaps = np.diff(clock)
    back = np.flatnonzero((gaps >= -12 * HOUR) & (gaps <= -11 * HOUR))
    if not len(back) or np.count_nonzero(gaps < 0) > len(back):
        return
    hours = clock % DAY // HOUR
    if hours.min() == 1 and (hours[back] == 12).all() and hours.max() == 12:
        raise InputError(
            f"The times in column {name!r} step back from 12 to 1 o'clock, as on a 12-hour "
            "clock without AM and PM. Write them with 24 hours, or set `time_column=none`."
        )


def _from_two_fields(column: pl.Series, table: Table, context: Context) -> NDArray[np.float64]:
    """Seconds from `09:30`, which may be hours and minutes, or minutes and seconds."""
    fields = column.str.replace(",", ".").str.extract_groups(_TWO_FIELDS).struct.unnest()
    large, small = fields.cast(pl.Float64).to_numpy().T
    given = context.options.time_unit
    unit = given if given in ("h", "min") else _evident_unit(column, large + small / 60)
    if unit is None:
        raise AmbiguityError(
            f"The time {quoted(column[0])} in {table.place(column, 0)} may be hours and minutes, "
            "or minutes and seconds. Set `time_unit=h` or `time_unit=min` for its first part.",
            "time_unit",
            ["h", "min"],
        )
    context.note(time_unit=unit)
    size, cycle = (HOUR, DAY) if unit == "h" else (HOUR // 60, HOUR)
    clock = np.rint((60 * large + small) * (size // 60)).astype(np.int64)
    if unit == "h":
        require_whole_day(clock, column.name)
    return _unwrapped(clock, cycle) / MICROSECONDS


def _evident_unit(column: pl.Series, counts: NDArray[np.float64]) -> str | None:
    """Go by decimals, which only seconds have, by the name, and by where the count runs."""
    if column.str.contains("[.,]").any():
        return "min"
    if named := unit_in_name(column.name):
        return named
    longest_step, top = np.abs(np.diff(counts)).max(initial=0), counts.max()
    if counts.min() >= _MORNING and top <= 24:  # A stopwatch would start near zero.
        return "h"
    if longest_step > max(top / 2, 12):
        return "h" if 18 <= top < 25 else "min" if 45 <= top < 61 else None
    is_whole_day = top <= 24 and max(counts.min(), 24 - top) < 1.01 * longest_step
    return "h" if is_whole_day else None


def unit_in_name(name: str) -> str | None:
    said = set(words(name))
    return "h" if said & _HOUR_WORDS else "min" if said & _MINUTE_WORDS else None


def _with_hours(column: pl.Series) -> pl.Series:
    """A stopwatch goes from `59:59` to `1:00:00`. A clock that drops `:00` is left as it is."""
    is_short = column.str.contains(_TWO_FIELDS).fill_null(False)
    first_long = column.filter(~is_short)[0] or ""
    passes_the_hour = re.match(r"0?1:", first_long) and column.filter(is_short)[-1][:2] > "24"
    return column.str.replace(_TWO_FIELDS, "0:$1:$2") if passes_the_hour else column


def _unwrapped(clock: NDArray[np.int64], cycle: int) -> NDArray[np.int64]:
    """Times that start again with each `cycle`, made to run on."""
    gaps = np.diff(clock, prepend=clock[0])
    turns = np.cumsum(np.where(np.abs(gaps) > cycle // 2, -np.sign(gaps), 0))
    return np.asarray(clock + cycle * turns * (clock.max() <= cycle))
