"""Delimited and whitespace-aligned text."""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

import numpy as np
import polars as pl

from dynascope.errors import InputError
from dynascope.reading.cells import CLOCK, DATE, ZONE, is_comment
from dynascope.reading.delimiter import NAMES, ONE_COLUMN, find_delimiter
from dynascope.reading.layout import Layout, Row, body_table, find_layout
from dynascope.reading.table import Context, Table, quoted

_HEAD = 100_000
_LONGEST_LINE = 1_000_000
_BLOCK = 1 << 20
_SURPLUS = "surplus"
_TIME_PARTS = [f"(?im)(^| )({part})( |$)" for part in (DATE, f"{CLOCK}(?: ?{ZONE})?")]


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    skipped: int
    quote: str | None = '"'


def as_utf8(file: BinaryIO, context: Context, *, whole: bool = False) -> BinaryIO:
    """The text in UTF-8 with Unix or Windows line ends, judged by its head or by the whole."""
    file.seek(0)
    content = file.read(-1 if whole else _HEAD)
    encoding = _encoding(content)
    if encoding != "utf-8" or "encoding" not in context.read_as:
        context.note(encoding=encoding)
    if whole or encoding != "utf-8" or re.search(rb"\r[^\n]", content):
        content += file.read()
        if not content.isascii() or encoding != "utf-8":
            content = content.decode(encoding, "replace").replace("\ufeff", "").encode()
        file = io.BytesIO(content.replace(b"\r\n", b"\n").replace(b"\r", b"\n").rstrip(b"\x1a\0"))
    file.seek(0)
    return file


def read_text(file: BinaryIO, context: Context) -> Table:
    lines = _head(file)
    delimiter = find_delimiter(lines, context.options)
    context.note(format="text", delimiter=NAMES.get(delimiter))
    if row := _single_row(lines, delimiter):
        file, delimiter = io.BytesIO(row), ONE_COLUMN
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
        quote = '"' if any('"' in line for line in head[skipped:]) else None
        body = _typed_body(file, _Dialect(delimiter, skipped, quote), layout, context)
    if body is None:
        body = _text_body(
            as_utf8(file, context, whole=True), _Dialect(delimiter, skipped), layout, context
        )
    table = body_table(body.drop(_SURPLUS), layout, skipped + 1, context)
    _require_even_rows(table, body[_SURPLUS], layout, delimiter)
    return table


def _encoding(content: bytes) -> str:
    head = content[:1_000]
    if len(re.findall(rb"[\x01-\x08\x10-\x19]", head)) > len(head) / 25:
        raise _not_text()
    if head.count(0) > len(head) / 4:
        content, likely = head, ["utf_32", "utf_16", "utf_16_le", "utf_16_be"]
    else:
        try:
            if not content.isascii():
                codecs.utf_8_decode(content, "strict", False)
            return "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
        except UnicodeDecodeError as error:
            # Thousands of digits would drown the few letters that tell encodings apart.
            content = content[max(error.start - 100, 0) : error.start + 400]
            likely = ["cp1252", "cp1251", "cp932", "gb18030", "latin_1"]
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=likely, threshold=10)
    if (best := matches.best()) is None:
        raise _not_text()
    sound = [name for match in matches if match.chaos < 0.5 for name in match.could_be_from_charset]
    return codecs.lookup(likely[0] if likely[0] in sound else best.encoding).name


def _not_text() -> InputError:
    return InputError(
        "The file is not text, nor in another format that can be read. "
        "Send CSV, xlsx, Parquet, npy, JSON, WAV or MATLAB data."
    )


def _head(file: BinaryIO) -> list[str]:
    file.seek(0)
    head = file.read(_HEAD)
    head += b"".join(file.readline() for _ in range(4))
    return head.decode(errors="replace").removesuffix("\n").split("\n")


def _single_row(lines: list[str], delimiter: str) -> bytes | None:
    """A file of one row of numbers is a series, and is stood on end."""
    filled = [line for line in lines if line.strip() and not is_comment(line[:100])]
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
    for names in ([name for name in layout.names if name], re.split(r"\s{2,}|\t", header.strip())):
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
    file: BinaryIO, dialect: _Dialect, layout: Layout, context: Context
) -> pl.DataFrame | None:
    """The quick way, for a body that polars reads as it stands. None if it is not that clean."""
    if context.options.decimal == ",":
        return None
    types = [pl.Float64() if kind == "number" else pl.String() for kind in layout.kinds]
    try:
        body = _read_csv(file, dialect, types, context)
    except pl.exceptions.ComputeError:
        return None
    only_empty_cells = len(types) == 1 and body.to_series().has_nulls()
    if only_empty_cells or body[_SURPLUS].null_count() < len(body):
        return None
    context.note(decimal=".")
    return body


def _text_body(file: BinaryIO, dialect: _Dialect, layout: Layout, context: Context) -> pl.DataFrame:
    content = file.read()
    if b'"' in content:
        content = content.replace(
            f'{dialect.delimiter} "'.encode(), f'{dialect.delimiter}"'.encode()
        )
        if len(layout.kinds) == 1:
            content = content.replace(b'""\n', b"nan\n")
    types = [pl.String()] * len(layout.kinds)
    try:
        body = _read_csv(io.BytesIO(content), dialect, types, context)
    except pl.exceptions.ComputeError:  # A quote that is never closed is only a character.
        body = _read_csv(io.BytesIO(content), replace(dialect, quote=None), types, context)
    cells = pl.all().str.strip_chars(' \t"\u00a0')
    return body.select(pl.when(cells != "").then(cells))


def _read_csv(
    file: BinaryIO, dialect: _Dialect, types: Sequence[pl.DataType], context: Context
) -> pl.DataFrame:
    # Told to stop after so many rows, polars drops rows at a stray quote without an error.
    most_rows = None if dialect.quote else context.limits.values // max(len(types) - 1, 1) + 1
    file.seek(0)
    if dialect.quote:
        lines = sum(block.count(b"\n") for block in iter(lambda: file.read(_BLOCK), b""))
        context.require_shape(lines - dialect.skipped, len(types))
        file.seek(0)
    body = pl.read_csv(
        file,
        has_header=False,
        separator=dialect.delimiter,
        quote_char=dialect.quote,
        skip_lines=dialect.skipped,
        schema={str(index): dtype for index, dtype in enumerate(types)} | {_SURPLUS: pl.String()},
        n_rows=most_rows,
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
    )
    context.require_shape(len(body), len(types))
    return body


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
