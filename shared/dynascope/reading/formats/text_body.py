"""The rows of a text file, parsed by polars: as numbers and times if they are clean, or as text."""

import codecs
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import BinaryIO

import polars as pl

from dynascope.errors import InputError
from dynascope.reading.context import Context
from dynascope.reading.formats.encoding import PADDING, as_utf8
from dynascope.reading.formats.layout import Layout, Row, body_table
from dynascope.reading.names import quoted
from dynascope.reading.table import Table
from dynascope.reading.timing.dates import iso_parser

_BLOCK = 1 << 20
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_PARSE_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    skipped: int
    quote: str | None


def read_body(
    file: BinaryIO, dialect: Dialect, rows: list[Row], layout: Layout, context: Context
) -> Table:
    """`rows` are the first few of the body."""
    first_row = dialect.skipped + 1
    if (body := _typed_body(file, dialect, rows, layout, context)) is not None:
        context.require_shape(*body.shape)
        return body_table(body, layout, first_row, context)
    body = _text_body(as_utf8(file, context, whole=True), dialect, layout, context)
    context.require_shape(len(body), len(layout.kinds))
    table = body_table(body[:, :-1], layout, first_row, context)
    _require_no_surplus(table, body[:, -1])
    return table


def _typed_body(
    file: BinaryIO, dialect: Dialect, rows: list[Row], layout: Layout, context: Context
) -> pl.DataFrame | None:
    """The quick way, for a body that polars reads as it stands. None if it is not that clean."""
    if not (decimal := _evident_decimal(rows, layout, dialect.delimiter, context)):
        return None
    numbers = [str(index) for index, kind in enumerate(layout.kinds) if kind == "number"]
    number = pl.Float64() if decimal == "." else pl.String()
    types = [number if kind == "number" else pl.String() for kind in layout.kinds]
    parsers = [
        iso_parser(str(index), cell)
        for index, (cell, kind) in enumerate(zip(rows[-1], layout.kinds, strict=False))
        if kind == "time"
    ]
    if decimal == ",":  # Swapped, a point fails to parse. polars' own `decimal_comma` accepts it.
        parsers.append(pl.col(numbers).str.replace_many([",", "."], [".", ","]).cast(pl.Float64))
    try:
        scan = _scan(file, dialect, types, context)
        body = scan.with_columns(parser for parser in parsers if parser is not None).collect()
    except _PARSE_ERRORS:
        return None
    if len(types) == 1 and body.to_series().has_nulls():  # An empty line is no empty cell.
        return None
    context.note(decimal=decimal)
    if any(dtype == pl.Datetime for dtype in body.dtypes):
        context.note(date_order="ymd")
    return body


def _evident_decimal(
    rows: list[Row], layout: Layout, delimiter: str, context: Context
) -> str | None:
    """The decimal mark, if it can be told without looking at the whole file."""
    if context.options.decimal:
        return context.options.decimal
    cells = (
        cell
        for row in rows[:200]
        for cell, kind in zip(row, layout.kinds, strict=False)
        if kind == "number" and cell
    )
    could_be_grouped = set()
    for cell in cells:
        is_grouped = bool(_GROUPED.fullmatch(cell))
        if not is_grouped and (marks := re.findall("[.,]", cell)):
            return marks[0] if len(marks) == 1 else None
        could_be_grouped.add(is_grouped)
    return "." if delimiter == "," or (delimiter != ";" and len(could_be_grouped) < 2) else None


def _text_body(file: BinaryIO, dialect: Dialect, layout: Layout, context: Context) -> pl.DataFrame:
    content = file.read().rstrip(PADDING).replace(codecs.BOM_UTF8, b"")
    if b'"' in content:
        content = content.replace(
            f'{dialect.delimiter} "'.encode(), f'{dialect.delimiter}"'.encode()
        )
        if len(layout.kinds) == 1:
            content = content.replace(b"\r\n", b"\n").replace(b'""\n', b"nan\n")
    scan = partial(
        _scan,
        io.BytesIO(content),
        types=[pl.String()] * len(layout.kinds),
        context=context,
        with_surplus=True,
    )
    try:
        body = scan(replace(dialect, quote='"')).collect()
    except _PARSE_ERRORS:
        # A quote that is never closed is only a character.
        body = scan(replace(dialect, quote=None)).collect()
    cells = pl.all().str.strip_chars(' \t"\u00a0')
    return body.select(pl.when(cells != "").then(cells))


def _scan(
    file: BinaryIO,
    dialect: Dialect,
    types: Sequence[pl.DataType],
    context: Context,
    *,
    with_surplus: bool = False,
) -> pl.LazyFrame:
    """A cell too many is an error, unless there is a surplus column to take it."""
    width = len(types)
    types = [*types, pl.String()] if with_surplus else types
    file.seek(0)
    if dialect.quote:
        lines = sum(block.count(b"\n") for block in iter(lambda: file.read(_BLOCK), b""))
        context.require_shape(lines - dialect.skipped, width)
        file.seek(0)
    return pl.scan_csv(
        file,
        has_header=False,
        separator=dialect.delimiter,
        quote_char=dialect.quote,
        skip_lines=dialect.skipped,
        schema={str(index): dtype for index, dtype in enumerate(types)},
        # Told to stop after so many rows, polars drops rows at a stray quote without an error.
        n_rows=None if dialect.quote else context.limits.values // max(width - 1, 1) + 1,
        missing_columns="insert",
        extra_columns="ignore" if with_surplus else "raise",
        truncate_ragged_lines=with_surplus,
    )


def _require_no_surplus(table: Table, surplus: pl.Series) -> None:
    """A row with a cell too many has its values in the wrong columns."""
    last = table.columns[-1]
    surplus = surplus.head(len(last)) if table.kept is None else surplus[table.kept[: len(last)]]
    if surplus.null_count() < len(surplus):
        index = surplus.is_not_null().arg_true()[0]
        raise InputError(
            f"There is a cell too many, {quoted(surplus[index])}, after "
            f"{table.place(last, index)}. Quote cells that hold the delimiter, or set `delimiter`."
        )
