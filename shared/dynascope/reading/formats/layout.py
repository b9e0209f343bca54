"""Where the table is among rows of text: below titles and summaries, and above footers."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl

from dynascope.errors import InputError
from dynascope.reading.cells import (
    COMMENT,
    MISSING,
    TIME_UNITS,
    TIME_WORDS,
    UNIT,
    Kind,
    has_unit,
    is_comment,
    kind_of,
    words,
)
from dynascope.reading.context import Context
from dynascope.reading.names import quoted
from dynascope.reading.table import Table, named

T = TypeVar("T")
Row = list[str]

_SAMPLED_ROWS = 40
_HEADER_REACH = 8
_DETAILS_REACH = 60
_MOST_DETAILS = 5
_FOOTER_REACH = 200
_SUMMARY = re.compile(
    r"(?i)\W*(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|median|min|max|minimum"
    r"|maximum|std|stdev|standard deviation|count|end|eof)\b"
)
_DAMAGED_NUMBER = re.compile(r"^\W?\d|\s-?\d+[.,]\d+$")
_UNIT = re.compile(
    rf"{UNIT}|[(\[].*|.*[°%/].*|units?|C|ka|kyr|-?"
    r"|(?i:deg.*|sec|seconds?|yr|mo|dy|hr|mn|volts?|utc|yyyy.*|hh:.*)"
)


@dataclass(frozen=True)
class Layout:
    """`start` is the first row of data. `kinds` says what each column mostly holds."""

    start: int
    names: list[str]
    kinds: list[Kind]
    has_header: bool


def find_layout(rows: list[Row], context: Context) -> Layout:
    """Work out the table from the first rows of a file."""
    kinds = _column_kinds(rows)
    start = _first_data_row(rows, kinds)
    header, names = _header(rows[:start], kinds)
    if header is not None:
        context.note(header_row=header + 1)
        _take_time_unit(names, rows[header + 1 : start], context)
        start = _after_header(rows, header, start, kinds, context)
        names = ["", *names] if _has_row_names(names, rows[start : start + 2], kinds) else names
    width = max(len(names), len(kinds))
    context.require_shape(0, width)
    names = [re.sub(r"^'(?='*[=+\-@])", "", name) for name in names]
    return Layout(
        start,
        names + [""] * (width - len(names)),
        kinds + ["empty"] * (width - len(kinds)),
        has_header=header is not None and not _is_commented(rows[header], kinds),
    )


def body_table(body: pl.DataFrame, layout: Layout, first_row: int, context: Context) -> Table:
    """The rows from `layout.start` on, without empty rows, comments, repeated headers or footer."""
    kept = None
    if _may_hold_other_rows(body, layout):
        kept = np.flatnonzero(~body.select(_not_data(body, layout)).to_series().to_numpy())
        body = body[kept] if len(kept) < len(body) else body
    length = len(body) - _footer_length(body, layout.kinds, context)
    if kept is not None and length and kept[length - 1] >= length:
        context.note(skipped_rows=int(kept[length - 1]) + 1 - length)
    columns = named(body.head(length), layout.names)
    if not any(layout.names) and len(columns) == 1:
        columns = [columns[0].alias("value")]
    return Table(columns, first_row, kept, "name" if layout.has_header else "values")


def spread(items: list[T]) -> list[T]:
    """A few of the items, from all along the list."""
    return items[:: -max(len(items) // _SAMPLED_ROWS, 1)]


def _column_kinds(rows: list[Row]) -> list[Kind]:
    """What each column holds. A row's vote counts by its numbers and times."""
    sampled = spread([row for row in rows if any(row) and not is_comment(row[0])])
    votes = [[kind_of(cell) for cell in row] for row in sampled]
    weights = [row.count("number") + 3 * row.count("time") for row in votes]
    widths: Counter[int] = Counter()
    for row, weight in zip(votes, weights, strict=True):
        widths[len(row)] += 100 * weight + row.count("missing")
    if not widths.total():
        raise InputError("The file has no rows of numbers. Send a table with at least one value.")
    width = widths.most_common(1)[0][0]
    tallies: list[Counter[Kind]] = [Counter() for _ in range(width)]
    for row, weight in zip(votes, weights, strict=True):
        for tally, kind in zip(tallies, row, strict=False):
            if len(row) == width and weight and kind not in ("empty", "missing"):
                tally[kind] += weight
    kinds: list[Kind] = [tally.most_common(1)[0][0] if tally else "empty" for tally in tallies]
    return kinds if {"time", "number"} & set(kinds) else ["number"] * width


def _key(kinds: list[Kind]) -> int:
    """The column that tells a row of data from any other."""
    return kinds.index("time" if "time" in kinds else "number")


def _is_data(row: Row, kinds: list[Kind]) -> bool:
    key = _key(kinds)
    if len(row) <= key or is_comment(row[0]):
        return False
    if kinds[key] == "time":
        return kind_of(row[key]) == "time" and not row[0].endswith(":")
    found = {kind_of(cell) for cell, kind in zip(row, kinds, strict=False) if kind == "number"}
    fits = len(row) >= len(kinds) and not found & {"text", "time"} and found != {"empty"}
    is_units = len(row) > 1 and bool(re.fullmatch(r"-[-:]+", "".join(row))) and all(row[1:-1])
    return fits and not is_units


def _first_data_row(rows: list[Row], kinds: list[Kind]) -> int:
    start = next((i for i, row in enumerate(rows) if _is_data(row, kinds)), None)
    if start is None:
        raise InputError("No table was found in the file. Send one row of numbers for each time.")
    # Details above the table can look like data; a header that follows them gives them away.
    passed = 1
    for index in range(start + 1, min(start + _DETAILS_REACH, len(rows) - 2)):
        row = rows[index]
        passed += _is_data(row, kinds)
        if passed > min(_MOST_DETAILS, len(rows) - index - 2):
            break
        if len(row) < max(len(kinds), 2) or any(kind_of(cell) != "text" for cell in row):
            continue
        is_set_off = not any(rows[index - 1]) or TIME_WORDS.intersection(words(row[_key(kinds)]))
        if is_set_off and not is_comment(row[0]) and row not in rows[:start]:
            return next((i for i in range(index, len(rows)) if _is_data(rows[i], kinds)), start)
    # Columns may be named by their depth or frequency, such as `0.5 m`.
    below = rows[start + 1] if rows[start + 1 :] else rows[start]
    names_levels = all(map(has_unit, rows[start])) and not any(map(has_unit, below))
    return start + (names_levels or (start == 0 and _is_numbered_header(rows)))


def _is_numbered_header(rows: list[Row]) -> bool:
    """Whether the first row is the `0,1,2` that a data frame without names writes."""
    names = rows[0][1:] if rows[0][:1] == [""] else rows[0]
    counts = len(rows[0]) > 1 and names == [str(number) for number in range(len(names))]
    return counts and len(rows) > 2 and all("." in row[-1] for row in rows[1:3] if row)


def _header(above: list[Row], kinds: list[Kind]) -> tuple[int | None, Row]:
    """The row above the data that best names its columns. A comment does if nothing else can."""
    used = [index for index, kind in enumerate(kinds) if kind != "empty"]
    best: tuple[tuple[int, ...], int | None, Row] = ((), None, [])
    nearby = [index for index, row in enumerate(above) if any(row)][-_HEADER_REACH:]
    for index in nearby:
        row = above[index]
        commented = _is_commented(row, kinds)
        if commented:
            first = row[0].lstrip("#%/! ")
            row = [first, *row[1:]] if first else row[1:]
            # Only units, or a bare comment mark, may stand between it and the data.
            is_last = all(_is_units(above[below]) for below in nearby if below > index)
            if len(row) != len(kinds) or not is_last or first.startswith("`"):
                continue
        cells = [row[column] if column < len(row) else "" for column in used]
        texts = [cell for cell in cells if kind_of(cell) == "text" or has_unit(cell)]
        filled = sum(map(bool, cells)) + (not cells[0])
        if 2 * filled <= len(used) or not (texts or _is_numbered_header([row, ["."], ["."]])):
            continue
        score = (
            filled,
            not commented,
            not all(map(_DAMAGED_NUMBER.search, cells)),
            len(set(texts)) + (not cells[0]),
            any(TIME_WORDS.intersection(words(cell)) for cell in texts),
            not _is_units(cells),
            index,
        )
        best = max(best, (score, index, row))
    return best[1], best[2]


def _is_units(row: Row) -> bool:
    return 2 * sum(bool(_UNIT.fullmatch(cell.lstrip("#"))) for cell in row) > len(row)


def _take_time_unit(names: Row, between: list[Row], context: Context) -> None:
    """Instruments write the unit of their first column, the time, in a row below its name."""
    if between and between[0] and words(names[0]) in (["t"], ["time"], ["source"]):
        context.suggest(time_unit=TIME_UNITS.get(between[0][0].strip("()[]").lower()))


def _has_row_names(names: Row, rows: list[Row], kinds: list[Kind]) -> bool:
    """Whether the header passes over the first column, as that of R's `write.table` does."""
    if len(names) != len(kinds) - 1 or "empty" in kinds:
        return False
    is_counted = [row[:1] for row in rows] == [["1"], ["2"]]
    return is_counted and (kinds[1] == "time" or TIME_WORDS.isdisjoint(words(names[0])))


def _is_commented(row: Row, kinds: list[Kind]) -> bool:
    """A lone `#` above a column of numbers is that column's name."""
    names_column = row[0] == "#" and len(row) == len(kinds) and "time" in kinds[1:]
    return is_comment(row[0]) and not names_column


def _after_header(
    rows: list[Row], header: int, start: int, kinds: list[Kind], context: Context
) -> int:
    """Pass over units and summaries below the header, but not over a damaged row of data."""
    for index in range(header + 1, start):
        row = rows[index]
        if row == [""] and len(kinds) == 1:  # A quoted empty cell is a missing value.
            return index
        if not any(row) or is_comment(row[0]):
            continue
        has_number = any(
            kind == kind_of(cell) == "number" for cell, kind in zip(row, kinds, strict=False)
        )
        has_number |= kinds == ["number"] and bool(_DAMAGED_NUMBER.search(row[0]))
        if has_number and not any(_SUMMARY.match(cell) for cell in row):
            return index
        context.warn(f"Row {index + 1:,}, {_shown(row)}, is not data and was skipped.")
    return start


def _may_hold_other_rows(body: pl.DataFrame, layout: Layout) -> bool:
    """Beside parsed numbers, a label such as `%idle` is no comment. A time after `#` is."""
    is_text = [dtype == pl.String for dtype in body.dtypes]
    starts_with_text_key = is_text[0] and _key(layout.kinds) == 0
    return all(is_text) or starts_with_text_key or any(column.has_nulls() for column in body)


def _not_data(body: pl.DataFrame, layout: Layout) -> pl.Expr:
    unwanted = pl.all_horizontal(pl.all().is_null())
    if body.dtypes[0] == pl.String:
        first = pl.nth(0)
        unwanted |= first.str.contains(COMMENT) & ~first.str.contains(MISSING)
    key = _key(layout.kinds)
    if body.dtypes[key] == pl.String and kind_of(layout.names[key]) == "text":
        unwanted |= pl.nth(key) == layout.names[key]
    return unwanted.fill_null(False)


def _footer_length(body: pl.DataFrame, kinds: list[Kind], context: Context) -> int:
    footer: list[Row] = []
    for index in range(len(body) - 1, max(len(body) - _FOOTER_REACH, 0), -1):
        row = ["" if cell is None else str(cell)[:200] for cell in body.row(index)]
        # A series of a long table may well be called "total".
        is_label = kinds[0] == "text" and (body[:, 0] == row[0]).sum() > 2 and row[_key(kinds)]
        if is_label or not _is_footer(row, kinds):
            break
        footer.append(row)
    if footer:
        context.warn(f"The footer from {_shown(footer[-1])} on is not data and was skipped.")
    return len(footer)


def _is_footer(row: Row, kinds: list[Kind]) -> bool:
    key = _key(kinds)
    kind = kind_of(row[key])
    if kinds[key] == "time":
        return kind != "time"
    # One odd word among numbers may be a damaged value, which must be reported.
    is_prose = kind == "text" and bool(re.search(r"[^\W\d]{2}.*[ :]| [^\W\d]{2}|^\W+$", row[key]))
    only_words = kind == "text" and len(row) > 1 and "number" not in map(kind_of, row)
    return is_prose or only_words or bool(_SUMMARY.match(row[0]))


def _shown(row: Row) -> str:
    return quoted(" ".join(filter(None, row)))
