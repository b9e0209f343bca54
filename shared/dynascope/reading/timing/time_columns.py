"""Which columns hold the time."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dynascope.reading.cells import MONTHS, TIME_UNITS, TIME_WORDS, kind_of, words
from dynascope.reading.context import Context
from dynascope.reading.names import position_of, quoted
from dynascope.reading.options import AmbiguityError
from dynascope.reading.table import Table, sample_of
from dynascope.reading.timing.calendar_parts import HOUR_NAMES, MINUTE_NAMES, find_parts, from_parts
from dynascope.reading.timing.dates import DAY, HOUR
from dynascope.reading.timing.day_times import (
    DURATION,
    elapsed_times,
    require_whole_day,
    time_of_day,
    unit_in_name,
)
from dynascope.reading.timing.periods import fiscal_years, require_plain_count, with_weeks_marked
from dynascope.reading.timing.times import (
    COUNTERS,
    Times,
    compact_digits,
    epoch_unit,
    filled,
    from_dates,
    from_numbers,
    zone_in_name,
)
from dynascope.reading.values import counts_rows, holds_numbers, to_numbers

_MAYBE_TIME = {"t", "ts", "sec", "secs", "second", "seconds", "ms", "millis", "minutes", "hours"}
_MAYBE_TIME |= {"day", "days", "hour", "month", "yr", "years", "ka", "kyr", "bp", "mjd", "jd"}
# What instruments call their time axis, and data frames their index.
_AXIS_NAMES = {"x value", "x axis", "source", "sequence", "1", "unnamed 0"}
_MONTH = f"(?:{'|'.join(MONTHS)})"
_LIKE_A_DATE = rf"(?i)(?:^|\D)(?:19|20)\d\d(?:\D|$)|\d:\d\d|\b{_MONTH}\b.?\d|\d.?{_MONTH}"
_DOTTED_CLOCK = re.compile(r"\d\d?\.([0-5]\d)\.[0-5]\d")
_CERTAIN = 3
_LONG_RUN = 20
_LOOKED_AT = 10_000


def find_times(table: Table, context: Context) -> tuple[Times | None, list[str]]:
    """The rows' times, if the table has any, and the names of the columns that they came from."""
    wanted = context.options.time_column
    if wanted and wanted.lower() == "none":
        return None, []
    free = [c for c in table.columns if c.null_count() < len(c)]
    chosen = table.find(wanted) if wanted else _finest(_date_column(free), free, table, context)
    lacks_date = not wanted and (chosen is None or _shape(chosen) == "clock")
    if lacks_date and (parts := find_parts(free, table, context)):
        times, used = from_parts(parts, table, context)
        if chosen is not None and len(parts) == 3:
            times, used = _with_time_of_day(times, used, free, table, context)
        return times, used
    if lacks_date and chosen is not None and not _is_clock_name(chosen.name):
        chosen = next((column for column in free if _is_named_count(column, context)), chosen)
    if chosen is None and (chosen := _number_column(free, table, context)) is None:
        _refuse_unknown_times(free, table, context)
        return None, []

    times, used = _from_column(chosen, table, context), [chosen.name]
    if times.kind == "clock":
        times, used = _with_time_of_day(times, used, free, table, context)
    if times.kind == "clock" and times.offsets is None and (zone := zone_in_name(" ".join(used))):
        times = replace(times, zone=zone)
    if times.kind == "clock" and not times.even_step:
        require_whole_day(times.values, used[-1])
    return times, used


def _is_clock_name(name: str) -> bool:
    return bool(name_rank(name) or unit_in_name(name))


def _is_named_count(column: pl.Series, context: Context) -> bool:
    """Beside such a column, a pace or a sunrise is not the rows' time."""
    is_named = column.name == "t" or name_rank(column.name) == _CERTAIN
    if not (is_named and holds_numbers(column, context)):
        return False
    gaps = column.head(1_000).cast(pl.Float64, strict=False).diff()
    return (gaps > 0).all() or (gaps < 0).all()


def _from_column(column: pl.Series, table: Table, context: Context) -> Times:
    shape = _shape(column)
    if shape == "clock":
        return elapsed_times(column, table, context)
    if shape == "date":
        return fiscal_years(column, context) or from_dates(
            with_weeks_marked(column), table, context
        )
    times = from_numbers(filled(column, table, context), column.name, table, context)
    if times.kind == "numeric" and not times.even_step and not context.options.time_unit:
        require_plain_count(times, column.name, context)
    return times


def _with_time_of_day(
    times: Times, used: list[str], columns: list[pl.Series], table: Table, context: Context
) -> tuple[Times, list[str]]:
    clock = _clock_beside(used[-1], times, columns)
    if clock is None:
        return times, used
    elapsed, used = time_of_day(clock, table, context), [*used, clock.name]
    minutes = [column for column in columns if column.name.lower() in MINUTE_NAMES]
    if minutes and not (elapsed % HOUR).any():
        past_the_hour = filled(minutes[0], table, context).clip(0, 60) * (HOUR // 60)
        elapsed, used = elapsed + past_the_hour.astype(np.int64), [*used, minutes[0].name]
    return replace(times, values=times.values + elapsed), used


def _refuse_unknown_times(columns: list[pl.Series], table: Table, context: Context) -> None:
    """Taking such rows in order would hide their gaps, and a reversed file."""
    for column in columns if table.time_by else []:
        if column.dtype != pl.String or holds_numbers(column, context):
            continue
        cells = sample_of(column)
        is_named = name_rank(column.name) == _CERTAIN and re.search(r"\d", cells[0])
        is_dated = cells.str.contains(_LIKE_A_DATE).sum() > 0.7 * len(cells)
        if is_named or (is_dated and cells.n_unique() > 2):
            raise AmbiguityError(
                f"The time {quoted(column[0])} in {table.place(column, 0)} is in no known form. "
                "Write times as 2024-01-31 09:30:00, or set `time_column=none` to take the rows "
                "in order.",
                "time_column",
                ["none"],
            )


def _shape(column: pl.Series) -> Literal["date", "clock"] | None:
    """Whether a column mostly holds dates, with or without their times, or only times of day."""
    if column.dtype.is_temporal():
        return "clock" if column.dtype in (pl.Time, pl.Duration) else "date"
    if column.dtype != pl.String:
        return None
    cells = [cell.strip() for cell in sample_of(column, 9)]
    if cells and all(re.match(DURATION, cell) for cell in cells):
        return "clock"
    times = [cell for cell in cells if kind_of(cell) == "time"]
    if 2 * len(times) <= len(cells):
        return None
    # Excel holds a time of day as a moment of its day zero.
    undated = re.match(r"1899-12-3[01] ", times[0]) or re.match(r"\d{1,3}:", times[0])
    if undated:
        return "clock"
    middles = [found[1] for cell in times if (found := _DOTTED_CLOCK.fullmatch(cell))]
    no_month = len(middles) == len(times) and any(not "01" <= part <= "12" for part in middles)
    return "clock" if no_month and "date" not in words(column.name) else "date"


def _date_column(columns: list[pl.Series]) -> pl.Series | None:
    """Of several, the first that varies freely: a query's start and stop are not the time."""
    shapes = [_shape(column) for column in columns]
    dated = [column for column, shape in zip(columns, shapes, strict=True) if shape == "date"]
    if len(dated) == 1:
        return dated[0]
    if dated:
        dated = dated[:1] + [c for c in dated[1:] if not _DOTTED_CLOCK.fullmatch(str(c[0]))]
        counts = [sample_of(column).n_unique() for column in dated]
        return next(c for c, count in zip(dated, counts, strict=True) if 2 * count > max(counts))
    compact = (c for c in columns if re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d(\.0)?", str(c[0])))
    clocks = (column for column, shape in zip(columns, shapes, strict=True) if shape)
    clock = next(clocks, None)
    return None if clock is None else next(compact, clock)


def _finest(
    dates: pl.Series | None, columns: list[pl.Series], table: Table, context: Context
) -> pl.Series | None:
    """Dates that repeat yield to a column of Unix times that tells their rows apart."""
    if dates is None:
        return None
    named = (c for c in columns if name_rank(c.name) == _CERTAIN and c.name != dates.name)
    finer = (c for c in named if c.head(1_000).n_unique() >= 2 * dates.head(1_000).n_unique())
    numbers = (column for column in finer if holds_numbers(column, context))
    return next((column for column in numbers if _is_timestamps(column, table, context)), dates)


def _number_column(columns: list[pl.Series], table: Table, context: Context) -> pl.Series | None:
    """The column most plainly named as the time, of those whose values could be times."""
    is_events = context.options.kind == "events"
    has_empty_channel = len(columns) == 1 and not all(map(str.isdecimal, table.names[1:]))
    columns = [column for column in columns if holds_numbers(column, context)]
    if not is_events and (table.time_by is None or len(columns) + has_empty_channel < 2):
        return None
    asked = {position_of(name, table.names) for name in context.options.column}
    if is_events and asked - {None}:
        return table.find(context.options.column[0])
    asked_names = {table.names[position] for position in asked if position is not None}
    columns = [column for column in columns if column.name not in asked_names]
    first = [column for column in columns[:1] if column.name == table.names[0]]
    candidates = sorted((c for c in columns if name_rank(c.name)), key=lambda c: -name_rank(c.name))
    certain = [column for column in candidates if name_rank(column.name) == _CERTAIN]
    certain = certain or [column for column in first if column.name == "t"]
    if table.time_by == "values":
        candidates += [column for column in first if len(column) > 2]
    if len(certain) == len(candidates) == 1:
        return certain[0]
    if table.time_by == "name":
        axes = (c for c in first if " ".join(words(c.name)) in _AXIS_NAMES)
        candidates += [c for c in axes if len(c) > _LONG_RUN and not counts_rows(c)]
    for column in candidates:
        if _looks_like_times(to_numbers(column.head(_LOOKED_AT), table, context).to_numpy()):
            return column
    stamps = [column for column in columns if _is_timestamps(column, table, context)]
    return next(iter([*certain, *stamps, *(columns if is_events else [])]), None)


def name_rank(name: str) -> int:
    """How surely a name is a time's: `time (s)` is, `t` may be, and `index` is a last resort."""
    said = words(name) or [""]
    if said[0] in TIME_WORDS and (len(said) == 1 or said[1] in {*TIME_UNITS, *TIME_WORDS, "stamp"}):
        return _CERTAIN
    if TIME_WORDS.intersection(said) or said[0] in _MAYBE_TIME:
        return 2
    return int(name.lower() in COUNTERS)


def _looks_like_times(values: NDArray[np.float64]) -> bool:
    """Whether the values are evenly spaced in any order, or run one way for too long for chance."""
    values = values[np.abs(values) < 1e100]
    spacing = np.diff(np.unique(values))
    if len(spacing) < max(0.8 * len(values) - 1, 1):
        return False
    share_even = np.mean(np.abs(spacing - np.median(spacing)) <= 0.05 * spacing)
    gaps = np.diff(values)
    if (gaps >= 0).all() or (gaps <= 0).all():
        return len(gaps) >= _LONG_RUN or bool(share_even >= (0.6 if len(gaps) > 3 else 1))
    return len(gaps) >= _LONG_RUN and bool(share_even >= 0.9)


def _is_timestamps(column: pl.Series, table: Table, context: Context) -> bool:
    """Whether a column whose name says nothing holds Unix or compact times."""
    if len(column) < 3 or not re.match(r"\d{8}|(19|20)\d\d[01]\d", str(column[0])):
        return False
    values = to_numbers(column, table, context).to_numpy()
    if not np.isfinite(values).all():
        return False
    steps = np.diff(np.unique(values[:_LOOKED_AT]))
    is_even = len(steps) > 1 and np.mean(steps == np.median(steps)) >= 0.6
    return bool(
        (len(steps) and compact_digits(values, "")) or (is_even and epoch_unit(values, 1e9))
    )


def _clock_beside(dates: str, times: Times, columns: list[pl.Series]) -> pl.Series | None:
    """The column with the time of day, for dates that have none."""
    if (times.values[:1_000] % DAY).any():
        return None
    others = [column for column in columns if column.name != dates]
    after = [c for c, before in zip(columns[1:], columns, strict=False) if before.name == dates]
    dotted = [c for c in after if c.dtype == pl.String and _DOTTED_CLOCK.fullmatch(c[0] or "")]
    clocks = [column for column in others if _shape(column) == "clock"]
    hours = [c for c in others if (words(c.name) or [""])[0] in {*HOUR_NAMES, "time"}]
    repeats = len(np.unique(times.values[:1_000])) < len(times.values[:1_000])
    # A daily table may hold a time of day that is no part of the sample's time, such as sunrise.
    candidates = [*clocks, *dotted, *hours] if repeats else [c for c in clocks if name_rank(c.name)]
    return candidates[0] if candidates else None
