"""Delimited and whitespace-aligned text."""

import codecs
import csv
import io
import re
from dataclasses import replace
from itertools import islice
from typing import BinaryIO

import numpy as np
import polars as pl

from dynascope.errors import InputError
from dynascope.reading.cells import CLOCK, DATE, ZONE, is_comment
from dynascope.reading.context import Context
from dynascope.reading.formats.delimiter import NAMES, ONE_COLUMN, find_delimiter
from dynascope.reading.formats.encoding import HEAD, PADDING
from dynascope.reading.formats.layout import Layout, Row, find_layout
from dynascope.reading.formats.text_body import Dialect, read_body
from dynascope.reading.table import Table

_HEAD_LINES = 1_000
_LONGEST_LINE = 1_000_000
_BLOCK = 1 << 20
_TIME_PARTS = [f"(?im)(^| )({part})( |$)" for part in (DATE, f"{CLOCK}(?: ?{ZONE})?")]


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

    quote = '"' if '"' in "".join(head[skipped:]) else None
    dialect = Dialect(delimiter, skipped, quote)
    table = read_body(file, dialect, rows[layout.start :], layout, context)
    if delimiter == " ":
        _require_full_rows(table, layout)
    return table


def _head(file: BinaryIO) -> list[str]:
    file.seek(0)
    head = file.read(HEAD)
    head += b"".join(file.readline() for _ in range(4))
    text = head.rstrip(PADDING).decode(errors="replace").replace("\ufeff", "")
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
    if file.read(3) != codecs.BOM_UTF8:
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
    given = layout.names[:1] + [name for name in layout.names[1:] if name]
    for names in (given, re.split(r"\s{2,}|\t", header.strip())):
        if split_time and len(names) == width - 1:
            names.insert(layout.kinds.index("time") + 1, "time of day")
        if len(names) == width:
            return replace(layout, names=names, kinds=layout.kinds[:width])
    if "empty" in layout.kinds:
        return layout
    return replace(layout, names=[""] * width, has_header=False)


def _require_full_rows(table: Table, layout: Layout) -> None:
    """A blank in aligned text would shift values across columns."""
    numbers = [c for c, kind in zip(table.columns, layout.kinds, strict=True) if kind == "number"]
    if len(numbers) > 2 - ("time" in layout.kinds) and numbers[-1].has_nulls():
        short = (numbers[-1].is_null() & numbers[0].is_not_null()).arg_true()
        if len(short):
            raise InputError(
                f"A value is lacking at or before {table.place(numbers[-1], short[0])}, and spaces "
                "do not show which. Write `NaN` for each missing value."
            )
