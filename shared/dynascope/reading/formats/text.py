"""Delimited and whitespace-aligned text."""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import BinaryIO

import numpy as np
import polars as pl

from dynascope.errors import InputError
from dynascope.reading.cells import CLOCK, DATE, ZONE, is_comment
from dynascope.reading.context import Context
from dynascope.reading.formats.delimiter import NAMES, ONE_COLUMN, find_delimiter
from dynascope.reading.formats.encoding import as_utf8
from dynascope.reading.formats.layout import Layout, Row, body_table, find_layout
from dynascope.reading.names import quoted
from dynascope.reading.table import Table
from dynascope.reading.timing.dates import iso_parser

_HEAD = 200_000
_HEAD_LINES = 1_000
_LONGEST_LINE = 1_000_000
_BLOCK = 1 << 20
_PADDING = b"\0\x1a"  # what loggers and DOS leave at the end of a file
_PARSE_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
_TIME_PARTS = [f"(?im)(^| )({part})( |$)" for part in (DATE, f"{CLOCK}(?: ?{ZONE})?")]


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    skipped: int
    quote: str | None = '"'


def read_text(file: BinaryIO, context: Context) -> Table:
    head = lines = _head(file)
    delimiter = find_delimiter(lines, context.options)
    context.note(format="text", delimiter=NAMES.get(delimiter))
    if row := _single_row(lines, delimiter):
        file, delimiter = io.BytesIO(row), ONE_COLUMN
        head = _head(file)
    elif delimiter == " ":
        file = _single_spaced(file, lines)
        head = _head(file)
    rows, line_numbers = _rows(head, delimiter)
    layout = find_layout(rows, context)
    if delimiter == " " and layout.has_header:
        layout = _aligned_names(layout, lines[line_numbers[context.read_as["header_row"] - 1]])
    skipped = line_numbers[layout.start]

    body = None
    if _has_plain_numbers(rows[layout.start :], layout, delimiter):
        quote = '"' if '"' in "".join(head[skipped:]) else None
        body = _typed_body(file, _Dialect(delimiter, skipped, quote), rows[-1], layout, context)
    if body is None:
        body = _text_body(
            as_utf8(file, context, whole=True), _Dialect(delimiter, skipped), layout, context
        )
    context.require_shape(len(body), len(layout.kinds))
    table = body_table(body[:, :-1], layout, skipped + 1, context)
    _require_even_rows(table, body[:, -1], layout, delimiter)
    return table


def _head(file: BinaryIO) -> list[str]:
    file.seek(0)
    head = file.read(_HEAD)
    head += b"".join(file.readline() for _ in range(4))
    text = head.rstrip(_PADDING).decode(errors="replace").replace("\ufeff", "")
    lines = text.removesuffix("\n").split("\n")
    comments = next((i for i, line in enumerate(lines) if line.strip() and not is_comment(line)), 0)
    return lines[: comments + _HEAD_LINES]


def _single_row(lines: list[str], delimiter: str) -> bytes | None:
    """A file of one row of numbers is a series, and is stood on end."""
    data = (line for line in lines if line.strip() and not is_comment(line[:100]))
    filled = list(islice(data, 2))
    if len(filled) != 1 or delimiter == ONE_COLUMN or re.search(r"[:\d]-\d|:", filled[0][:100]):
        return None
    row = pl.Series(filled).str.strip_chars(f" \r\t{delimiter}")
    if delimiter == " ":
        return str(row.str.replace_all(r"\s+", "\n")[0]).encode()
    column = str(row[0]).encode().replace(delimiter.encode(), b"\n")
    return column.replace(b"\n\n", b"\nnan\n").replace(b"\n\n", b"\nnan\n")


def _single_spaced(file: BinaryIO, lines: list[str]) -> BinaryIO:
    """One space between cells and none before the first, with quotes around spaced times."""
    file.seek(0)
    file.seek(3 * (file.read(3) == codecs.BOM_UTF8))
    spaced = io.BytesIO()
    middle = " ".join(lines[len(lines) // 2].split())
    has_spaced_times = '"' not in middle and any(
        " " in match[2] for pattern in _TIME_PARTS for match in re.finditer(pattern, middle)
    )
    while block := file.read(_BLOCK) + file.readline():
        letters = np.frombuffer(b"\n" + block.replace(b"\t", b" "), np.uint8)
        block = letters[1:][(letters[1:] != ord(" ")) | (letters[:-1] > ord(" "))].tobytes()
        if has_spaced_times:
            text = pl.Series([block.decode(errors="replace").replace("\r", "")])
            for pattern in _TIME_PARTS:
                text = text.str.replace_all(pattern, '$1"$2"$3')
            block = text[0].encode()
        spaced.write(block)
    return spaced


def _rows(lines: list[str], delimiter: str) -> tuple[list[Row], list[int]]:
    """The cells of each row, and the number of lines above it: a quoted name may take several."""
    if max(map(len, lines)) > _LONGEST_LINE:
        raise InputError("A line is too long for a table. Send one row for each time.")
    lines = [line.replace('"', "") if line[:1] == "#" else line for line in lines]
    reader = csv.reader(
        (line.rstrip(" \r") + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True
    )
    rows, line_numbers = [], [0]
    for row in reader:
        rows.append([cell.strip() for cell in row])
        line_numbers.append(reader.line_num)
    return rows, line_numbers


def _aligned_names(layout: Layout, header: str) -> Layout:
    """Match names to columns where spaces also stand inside names, or inside timestamps."""
    width = sum(kind != "empty" for kind in layout.kinds)
    split_time = layout.kinds.count("time") == 2
    given = layout.names[:1] + [name for name in layout.names[1:] if name]
    for names in (given, re.split(r"\s{2,}|\t", header.strip())):
        if split_time and len(names) == width - 1:
            names.insert(layout.kinds.index("time") + 1, "time of day")
        if len(names) == width:
            return replace(layout, names=names, kinds=layout.kinds[:width])
    if "empty" in layout.kinds:
        return layout
    return replace(layout, names=[""] * width, has_header=False)


def _has_plain_numbers(rows: list[Row], layout: Layout, delimiter: str) -> bool:
    """Whether a point can be taken for the decimal mark without looking at the whole file."""
    cells = [
        cell
        for row in rows[:200]
        for cell, kind in zip(row, layout.kinds, strict=False)
        if kind == "number" and cell
    ]
    grouped = [bool(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell)) for cell in cells]
    if any("." in cell and not fits for cell, fits in zip(cells, grouped, strict=True)):
        return True
    return delimiter == "," or (delimiter != ";" and (all(grouped) or not any(grouped)))


def _typed_body(
    file: BinaryIO, dialect: _Dialect, example: Row, layout: Layout, context: Context
) -> pl.DataFrame | None:
    """The quick way, for a body that polars reads as it stands. None if it is not that clean."""
    if context.options.decimal == ",":
        return None
    types = [pl.Float64() if kind == "number" else pl.String() for kind in layout.kinds]
    times = [
        iso_parser(str(index), cell)
        for index, (cell, kind) in enumerate(zip(example, layout.kinds, strict=False))
        if kind == "time"
    ]
    try:
        scan = _scan(file, dialect, [*types, pl.Boolean()], context)
        body = scan.with_columns(time for time in times if time is not None).collect()
    except _PARSE_ERRORS:
        return None
    only_empty_cells = len(types) == 1 and body.to_series().has_nulls()
    if only_empty_cells or body[:, -1].null_count() < len(body):
        return None
    context.note(decimal=".")
    return body


def _text_body(file: BinaryIO, dialect: _Dialect, layout: Layout, context: Context) -> pl.DataFrame:
    content = file.read().rstrip(_PADDING).replace(codecs.BOM_UTF8, b"")
    if b'"' in content:
        content = content.replace(
            f'{dialect.delimiter} "'.encode(), f'{dialect.delimiter}"'.encode()
        )
        if len(layout.kinds) == 1:
            content = content.replace(b'""\n', b"nan\n")
    types = [pl.String()] * (len(layout.kinds) + 1)
    try:
        body = _scan(io.BytesIO(content), dialect, types, context).collect()
    except _PARSE_ERRORS:
        # A quote that is never closed is only a character.
        body = _scan(io.BytesIO(content), replace(dialect, quote=None), types, context).collect()
    cells = pl.all().str.strip_chars(' \t"\u00a0')
    return body.select(pl.when(cells != "").then(cells))


def _scan(
    file: BinaryIO, dialect: _Dialect, types: Sequence[pl.DataType], context: Context
) -> pl.LazyFrame:
    """The last of `types` is for a surplus column, which ought to stay empty."""
    width = len(types) - 1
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
        extra_columns="ignore",
        truncate_ragged_lines=True,
    )


def _require_even_rows(table: Table, surplus: pl.Series, layout: Layout, delimiter: str) -> None:
    """A row with a cell too many, or a blank in aligned text, would shift values across columns."""
    last = table.columns[-1]
    surplus = surplus.head(len(last)) if table.kept is None else surplus[table.kept[: len(last)]]
    if surplus.null_count() < len(surplus):
        index = surplus.is_not_null().arg_true()[0]
        raise InputError(
            f"There is a cell too many, {quoted(surplus[index])}, after "
            f"{table.place(last, index)}. Quote cells that hold the delimiter, or set `delimiter`."
        )
    numbers = [c for c, kind in zip(table.columns, layout.kinds, strict=True) if kind == "number"]
    if delimiter == " " and len(numbers) > 2 - ("time" in layout.kinds) and numbers[-1].has_nulls():
        short = (numbers[-1].is_null() & numbers[0].is_not_null()).arg_true()
        if len(short):
            raise InputError(
                f"A value is lacking at or before {table.place(numbers[-1], short[0])}, and spaces "
                "do not show which. Write `NaN` for each missing value."
            )
