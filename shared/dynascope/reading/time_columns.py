"""Which columns hold the time."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dynascope.reading.cells import TIME_WORDS, kind_of, words
from dynascope.reading.dates import DAY
from dynascope.reading.table import Context, Table, sample_of
from dynascope.reading.times import (
    COUNTERS,
    UNITS,
    Times,
    compact_digits,
    epoch_unit,
    filled,
    from_dates,
    from_numbers,
    from_parts,
    time_of_day,
    unwrapped,
    zone_in_name,
)
from dynascope.reading.values import holds_numbers, to_numbers

_MAYBE_TIME = COUNTERS | {"t", "ts", "sec", "secs", "seconds", "ms", "millis", "minutes", "hours"}
_MAYBE_TIME |= {"day", "days", "hour", "month", "yr", "years", "ka", "kyr", "bp", "mjd", "jd"}
_PARTS = (
    {"year", "yr", "yyyy", "yy", "jahr"},
    {"month", "mo", "mon", "mm", "monat"},
    {"day", "dy", "dd", "tag"},
    {"hour", "hr", "hh", "stunde"},
    {"minute", "mn", "mm"},
    {"second", "ss"},
)


def find_times(table: Table, context: Context) -> tuple[Times | None, list[str]]:
    """The rows' times, if the table has any, and the names of the columns that they came from."""
    wanted = context.options.time_column
    if wanted and wanted.lower() == "none":
        return None, []
    free = [c for c in table.columns if c.null_count() < len(c)]
    chosen = table.find(wanted) if wanted else _date_column(free)
    if chosen is None and (parts := _calendar_parts(free, table, context)):
        return from_parts(parts, table, context)
    if chosen is None and (chosen := _number_column(free, table, context)) is None:
        return None, []

    used = [chosen]
    shape = _shape(chosen)
    if shape is None:
        times = from_numbers(filled(chosen, table, context), chosen.name, table, context)
    elif shape == "clock":
        times = Times(unwrapped(time_of_day(chosen, table, context)), "numeric")
    else:
        times = from_dates(chosen, table, context)
    if times.kind == "clock" and (clock := _clock_beside(chosen, times, free)) is not None:
        used.append(clock)
        times = replace(times, values=times.values + time_of_day(clock, table, context))
    if times.kind == "clock" and times.offsets is None:
        times = replace(times, zone=zone_in_name(" ".join(column.name for column in used)))
    return times, [column.name for column in used]


def _shape(column: pl.Series) -> Literal["date", "clock"] | None:
    """Whether a column mostly holds dates, with or without their times, or only times of day."""
    if column.dtype.is_temporal():
        return "clock" if column.dtype in (pl.Time, pl.Duration) else "date"
    if column.dtype != pl.String:
        return None
    cells = [cell.strip() for cell in sample_of(column, 9)]
    times = [cell for cell in cells if kind_of(cell) == "time"]
    if 2 * len(times) <= len(cells):
        return None
    # Excel holds a time of day as a moment of its day zero.
    undated = re.match(r"1899-12-3[01] ", times[0]) or re.match(r"\d\d?:", times[0])
    dotted = all(re.fullmatch(r"\d\d?\.[0-5]\d\.[0-5]\d", cell) for cell in times)
    is_named_time = not {"date", "datum"} & set(words(column.name))
    return "clock" if undated or (dotted and is_named_time and ".00" in "".join(times)) else "date"


def _date_column(columns: list[pl.Series]) -> pl.Series | None:
    """Of several, the first that varies most: a query's start and stop are not the time."""
    shapes = [_shape(column) for column in columns]
    dated = [column for column, shape in zip(columns, shapes, strict=True) if shape == "date"]
    if dated:
        return max(dated, key=lambda column: min(sample_of(column).n_unique(), 3))
    compact = (c for c in columns if "date" in words(c.name) and c.dtype.is_numeric())
    clocks = (column for column, shape in zip(columns, shapes, strict=True) if shape)
    clock = next(clocks, None)
    return None if clock is None else next(compact, clock)


def _number_column(columns: list[pl.Series], table: Table, context: Context) -> pl.Series | None:
    """A column named as the time, or one that may be the time and runs in order."""
    is_events = context.options.kind == "events"
    columns = [column for column in columns if holds_numbers(column, context)]
    if not is_events:
        asked = {
            table.find(n).name for n in context.options.column if n in table.names or n.isdecimal()
        }
        if table.time_by is None or len(columns) < 2:
            return None
        columns = [column for column in columns if column.name not in asked]
    doubtful = []
    for column in columns:
        name = words(column.name) or [""]
        if name[0] in TIME_WORDS and (len(name) == 1 or name[1] in {*UNITS, *TIME_WORDS, "stamp"}):
            return column
        if TIME_WORDS.intersection(name) or name[0] in _MAYBE_TIME:
            doubtful.append((column, 2))
    doubtful.sort(key=lambda found: words(found[0].name)[0] in COUNTERS)
    first = columns[0] if columns and columns[0].name == table.names[0] else None
    if first is not None and table.time_by == "values":
        doubtful.append((first, 3))
    for column, fewest in doubtful:
        if len(column) >= fewest and _runs_in_order(to_numbers(column, table, context).to_numpy()):
            return column
    if first is not None and len(first) > 2 and _is_timestamps(first, table, context):
        return first
    return columns[0] if is_events and columns else None


def _runs_in_order(values: NDArray[np.float64]) -> bool:
    """Whether the values only rise or only fall: evenly, or for too long to be chance."""
    with np.errstate(invalid="ignore", over="ignore"):
        gaps = np.diff(values[:100_000]) * np.sign(values[-1] - values[0])
        if not ((gaps >= 0).all() and np.mean(gaps > 0) > 0.9):
            return False
        return len(gaps) >= 30 or bool(np.ptp(gaps) <= 0.05 * gaps.max())


def _is_timestamps(column: pl.Series, table: Table, context: Context) -> bool:
    """Whether a first column whose name says nothing holds Unix or compact times."""
    if kind_of(str(column[0])) != "number" or len(re.match(r"\d*", str(column[0]))[0]) < 8:  # type: ignore[index]
        return False
    values = to_numbers(column, table, context).to_numpy()
    if not np.isfinite(values).all() or not (table.time_by == "values" or _runs_in_order(values)):
        return False
    is_even = _runs_in_order(np.unique(values)) and np.ptp(values) < values[0] / 2
    return bool(compact_digits(values, "") or (is_even and epoch_unit(values, 1e9)))


def _calendar_parts(columns: list[pl.Series], table: Table, context: Context) -> list[pl.Series]:
    """Neighbouring columns of year, month, day and so on, known by their names or their values."""
    names = [column.name.lower() for column in columns]
    start = next((index for index, name in enumerate(names) if name in _PARTS[0]), None)
    parts = []
    if start is not None and table.time_by:
        for allowed in _PARTS:
            taken = [part.name for part in parts]
            found = [c for c in columns if c.name.lower() in allowed and c.name not in taken]
            if not found:
                break
            parts.append(found[0])
    elif table.time_by == "values":
        ranges = ((1600, 2200), (1, 12), (1, 31), (0, 24), (0, 59))
        for column, (low, high) in zip(columns[:-1], ranges, strict=False):
            cells = sample_of(column).cast(pl.Float64, strict=False).to_numpy()
            if not ((cells >= low) & (cells <= high) & (cells % 1 == 0)).all():
                break
            parts.append(column)
            # Once the parts so far tell the rows apart, the next column is a value.
            if not pl.DataFrame(parts).head(1_000).is_duplicated().any():
                break
    return parts if len(parts) > 1 and all(holds_numbers(c, context) for c in parts) else []


def _clock_beside(dates: pl.Series, times: Times, columns: list[pl.Series]) -> pl.Series | None:
    """The column with the time of day, for dates that have none."""
    if (times.values[:1_000] % DAY).any():
        return None
    others = [column for column in columns if column.name != dates.name]
    after = [
        c for c, before in zip(columns[1:], columns, strict=False) if before.name == dates.name
    ]
    dotted = [
        c for c in after if c.dtype == pl.String and re.fullmatch(r"\d+\.\d\d\.\d\d", c[0] or "")
    ]
    clocks = [column for column in others if _shape(column) == "clock"]
    hours = [c for c in others if (words(c.name) or [""])[0] in {*_PARTS[3], "time"}]
    repeats = len(np.unique(times.values[:1_000])) < len(times.values[:1_000])
    # A daily table may hold a time of day that is no part of the sample's time, such as sunrise.
    candidates = (
        [*clocks, *dotted, *hours] if repeats else [c for c in clocks if "time" in words(c.name)]
    )
    return candidates[0] if candidates else None
