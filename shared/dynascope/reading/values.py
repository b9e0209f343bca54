"""Columns of text as numbers: decimal marks, units and missing values."""

from collections import Counter

import polars as pl

from dynascope.errors import InputError
from dynascope.reading.cells import (
    GROUPING,
    MISSING,
    ORNAMENT,
    UNIT,
    kind_of,
    number_pattern,
    words,
)
from dynascope.reading.context import Context
from dynascope.reading.names import quoted
from dynascope.reading.options import AmbiguityError
from dynascope.reading.table import Table, sample_of

_OTHER_MARK = {".": ",", ",": "."}
_COUNTER_NAMES = {"", "1", "index", "id", "no", "nr", "row", "record", "sequence", "unnamed 0"}


def holds_numbers(column: pl.Series, context: Context) -> bool:
    """Whether at least half of what a column holds is numbers."""
    if column.dtype != pl.String:
        return column.dtype.is_numeric() and column.null_count() < len(column)
    kinds = Counter(map(kind_of, sample_of(column, 40)))
    if kinds["text"] + kinds["number"] + kinds["time"] < 20 or context.options.missing:
        kinds = Counter(map(kind_of, sample_of(column.filter(~_is_missing(column, context)), 40)))
    return kinds["number"] > 0 and kinds["number"] >= kinds["text"] + kinds["time"]


def counts_rows(column: pl.Series) -> bool:
    if " ".join(words(column.name)) not in _COUNTER_NAMES or len(column) < 3:
        return False
    steps = column.head(1_000).cast(pl.Float64, strict=False).diff().slice(1)
    return bool((steps.abs() == 1).fill_null(False).all()) and steps.n_unique() == 1


def to_numbers(column: pl.Series, table: Table, context: Context) -> pl.Series:
    """The column as floats, with null for a missing value. Any other text is reported."""
    if column.dtype != pl.String:
        if not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null)):
            raise InputError(f"Column {column.name!r} holds {column.dtype}. Choose one of numbers.")
        return column.cast(pl.Float64)
    column = _without_unit(column.str.strip_chars(), table, context)
    decimal = _decimal_mark(column, table, context)
    context.note(decimal=decimal)
    if decimal == "." or not column.str.contains(".", literal=True).any():
        plain = column if decimal == "." else column.str.replace(",", ".", literal=True)
        plain = plain.cast(pl.Float64, strict=False)
        if not len(_strays(column, plain, context)):
            return plain
    digits = column.str.replace_all(f"{ORNAMENT}|{GROUPING}|[{_OTHER_MARK[decimal]}]", "")
    digits = digits.str.replace_many([",", "d", "D", "\u2212"], [".", "e", "e", "-"])
    is_number = column.str.contains(number_pattern(decimal))
    numbers = digits.cast(pl.Float64, strict=False).set(~is_number.fill_null(False), None)
    strays = _strays(column, numbers, context)
    if len(strays):
        text = column[strays[0]]
        others = f" ({len(strays):,} such cells in all)" if len(strays) > 1 else ""
        raise InputError(
            f"The text {quoted(text)} in {table.place(column, strays[0])} is not a number{others}. "
            f"Mend it, mark it with `missing={text[:80]}`, or `exclude` the column."
        )
    return numbers


def _without_unit(column: pl.Series, table: Table, context: Context) -> pl.Series:
    """Take off the unit that most cells end in. All must: `980 ms` and `1.2 s` differ in scale."""
    sample = sample_of(column)
    units = sample.str.extract(rf"\d\s?({UNIT})$").drop_nulls()
    if not len(units) or 2 * len(units) <= (~_is_missing(sample, context)).sum():
        return column
    unit = Counter(units).most_common(1)[0][0]
    bare = column.str.extract(rf"^(.*\d)\s?{unit}$")
    if len(strays := _strays(column, bare, context)):
        raise InputError(
            f"The text {quoted(column[strays[0]])} in {table.place(column, strays[0])} is not a "
            f"number in {unit} like the others. Save the values unformatted or in one unit, or "
            "`exclude` the column."
        )
    context.note(units=context.read_as.get("units", {}) | {column.name: unit})
    return bare


def _is_missing(texts: pl.Series, context: Context) -> pl.Series:
    return texts.str.contains(MISSING) | texts.is_in(context.options.missing)


def _strays(column: pl.Series, numbers: pl.Series, context: Context) -> pl.Series:
    """The indices of the cells that are neither a number nor missing."""
    if numbers.null_count() == column.null_count():
        return pl.Series(dtype=pl.UInt32)
    unread = (numbers.is_null() & column.is_not_null()).arg_true()
    return unread.filter(~_is_missing(column.gather(unread), context))


def _decimal_mark(column: pl.Series, table: Table, context: Context) -> str:
    """Judge by the column, then by the whole table. Only `1,234` and `1.234` read both ways."""
    if context.options.decimal:
        return context.options.decimal
    if mark := _evidence(sample_of(column)) or _evidence(column):
        return mark
    marked = column.str.contains(r"\d[.,]\d").arg_true()
    if not len(marked):
        return str(context.read_as.get("decimal", "."))
    for other in table.columns:
        if other.dtype == pl.String and (mark := _evidence(other)):
            return mark
    example = column[marked[0]]
    # Whoever writes three decimals writes them always, and whoever drops them drops last zeros.
    delimiter = context.read_as.get("delimiter")
    groups_thousands = delimiter != "," and (
        column.str.contains(r"^-?\d+$").any() and column.str.contains(r"\.\d\d0$").any()
    )
    # Semicolons part the columns where the decimal mark is a comma.
    if "," not in example and not groups_thousands and delimiter != ";":
        return "."
    raise AmbiguityError(
        f"The number {quoted(example)} in {table.place(column, marked[0])} may have three decimals "
        "or a thousands separator. Set `decimal` to the file's decimal mark, `.` or `,`.",
        "decimal",
        [".", ","],
    )


def _evidence(texts: pl.Series) -> str | None:
    """The decimal mark with which more of the cells are numbers."""
    point, comma = (texts.str.contains(number_pattern(mark)).sum() for mark in ".,")
    return None if point == comma else "." if point > comma else ","
