"""A time that is spread over columns of year, month, day and so on."""

from itertools import takewhile

import numpy as np
import polars as pl

from dynascope.reading.cells import MONTHS
from dynascope.reading.context import Context
from dynascope.reading.table import Table, sample_of
from dynascope.reading.timing.dates import DAY, HOUR, parse_dates
from dynascope.reading.timing.times import Times, filled
from dynascope.reading.values import holds_numbers, to_numbers
from dynascope.time_axis import MICROSECONDS

HOUR_NAMES = {"hour", "hr", "hh", "stunde"}
MINUTE_NAMES = {"minute", "mn"}
_YEAR = {"year", "yr", "yyyy", "yy", "jahr"}
_MONTH = {"month", "mo", "mon", "mm", "monat"}
_DAY = {"day", "dy", "dd", "tag"}
_QUARTER = {"quarter", "qtr", "quartal"}
_DAY_OF_YEAR = {"doy", "yday", "jday", "dayofyear", "day_of_year", "day of year"}
_CLOCK = (HOUR_NAMES, {*MINUTE_NAMES, "min", "mm"}, {"second", "sec", "ss"})
_SCHEMES = ((_YEAR, _MONTH, _DAY, *_CLOCK), (_YEAR, _DAY_OF_YEAR, *_CLOCK), (_YEAR, _QUARTER))
_RANGES = ((1600, 2200), (1, 12), (1, 31), (0, 24), (0, 59))


def find_parts(columns: list[pl.Series], table: Table, context: Context) -> list[pl.Series]:
    """The columns from the year down, known by their names or else by their values."""
    parts = max((_by_name(columns, scheme) for scheme in _SCHEMES), key=len)
    if not parts and table.time_by == "values":
        parts = _by_value(columns)
    if len(parts) < 2 or not table.time_by:
        return []
    parts[1] = _as_numbers(parts[1])
    parts = list(takewhile(lambda part: holds_numbers(part, context), parts))
    return parts if len(parts) > 1 else []


def from_parts(parts: list[pl.Series], table: Table, context: Context) -> tuple[Times, list[str]]:
    """The times, and the names of the columns that they came from."""
    names = [part.name for part in parts]
    year, month, *rest = (filled(part, table, context) for part in parts)
    if names[1].lower() in _QUARTER:
        month = 3 * month - 2
    beside = table.columns[table.names.index(names[-1]) + 1 :][:1]
    if not rest and beside and holds_numbers(beside[0], context):
        # A decimal year is the file's own time column, of which year and month are a copy.
        decimal = to_numbers(beside[0], table, context).to_numpy()
        if (np.abs(decimal - year - (month - 0.5) / 12) < 0.05).all():
            return Times(decimal, "numeric", "year"), [beside[0].name, *names]
    if names[1].lower() in _DAY_OF_YEAR:
        digits, elapsed = year * 10_000 + 101, (month.clip(0, 367) - 1) * DAY
    else:
        digits, elapsed = year * 10_000 + month * 100 + (rest.pop(0) if rest else 1), 0 * year
    if rest and 60 < rest[0].max() <= 2400:  # Loggers write 930 for half past nine.
        rest[:1] = divmod(rest[0], 100)
    for part, size in zip(rest, (HOUR, HOUR // 60, MICROSECONDS), strict=False):
        elapsed += part.clip(0, 60) * size
    dates = pl.Series(names[0], digits).cast(pl.Int64, strict=False).cast(pl.String)
    midnights = parse_dates(dates + "T0000", table, context).clock
    return Times(midnights + np.rint(elapsed).astype(np.int64)), names


def _by_name(columns: list[pl.Series], scheme: tuple[set[str], ...]) -> list[pl.Series]:
    left = {column.name: column for column in columns}
    if "max" in map(str.lower, left):  # Then `min` is no minute.
        left = {name: column for name, column in left.items() if name.lower() != "min"}
    parts = []
    for allowed in scheme:
        name = next((name for name in left if name.lower() in allowed), None)
        if name is None:
            break
        parts.append(left.pop(name))
    return parts


def _by_value(columns: list[pl.Series]) -> list[pl.Series]:
    parts = []
    for column, (low, high) in zip(columns[:-1], _RANGES, strict=False):
        cells = sample_of(column).cast(pl.Float64, strict=False).to_numpy()
        if not ((cells >= low) & (cells <= high) & (cells == cells.round())).all():
            break
        parts.append(column)
        # Once the parts so far tell the rows apart, the next column is a value.
        if not pl.DataFrame(parts).head(1_000).is_duplicated().any():
            break
    return parts


def _as_numbers(column: pl.Series) -> pl.Series:
    """Months and quarters that are written as `March`, `M03` or `Q1`."""
    if column.dtype != pl.String:
        return column
    short = column.str.strip_chars().str.to_lowercase().str.replace(r"^([a-z]{3}).*", "$1")
    numbers = {month: str(number) for number, month in enumerate(MONTHS, 1)}
    return short.replace(numbers).str.replace(r"^[mq](\d)", "$1")
