"""Excel workbooks."""

import zipfile
from functools import cache
from typing import BinaryIO, Literal

import fastexcel
import polars as pl

from dynascope.errors import InputError
from dynascope.reading.context import Context
from dynascope.reading.formats.layout import body_table, find_layout
from dynascope.reading.names import listed, no_such, position_of
from dynascope.reading.table import Table

_HEAD_ROWS = 1_000
_BLOCK = 1 << 23
_CELL = r"<(?:\w+:)?c[\s/>]"
_PROMISED_TEXTS = r"""uniqueCount\s*=\s*["']([0-9]+)"""
_REFERENCE = r"""\sr\s*=\s*["'][A-Za-z]*[0-9]+"""


def read_workbook(file: BinaryIO, archive: zipfile.ZipFile, context: Context) -> Table:
    _require_modest(archive, context)
    file.seek(0)
    book = fastexcel.read_excel(file.read())
    sheet, texts = _choose_sheet(book, context)
    context.note(format="xlsx", sheet=sheet)
    layout = find_layout(
        [[cell or "" for cell in row] for row in texts.head(_HEAD_ROWS).rows()], context
    )

    # As text, a number cell keeps only nine decimals, so numbers are read a second time.
    numbers = _load(book, sheet, "float")[layout.start :]
    columns = texts[layout.start :].get_columns()
    # Only a number cell has a truth value, which tells it from text that looks like one.
    is_number_cell = cache(lambda: _load(book, sheet, "boolean")[layout.start :])
    for index, (text, number) in enumerate(zip(columns, numbers, strict=True)):
        if layout.kinds[index] != "number":
            continue
        if text.null_count() == number.null_count():
            columns[index] = number
        elif text.str.contains(r"\d,\d").any():
            columns[index] = _as_text(number.set(is_number_cell()[:, index].is_null(), None), text)
        else:
            columns[index] = _as_text(number, text)
    return body_table(pl.DataFrame(columns), layout, layout.start + 1, context)


def _load(
    book: fastexcel.ExcelReader, sheet: str, dtype: Literal["string", "float", "boolean"]
) -> pl.DataFrame:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _choose_sheet(book: fastexcel.ExcelReader, context: Context) -> tuple[str, pl.DataFrame]:
    """The sheet that was asked for, or else the one with the most numbers, as text."""
    names = book.sheet_names
    if wanted := context.options.sheet:
        position = position_of(wanted, names)
        if position is None:
            raise no_such("sheet", wanted, names)
        names = [names[position]]
    most, chosen, texts = 0, "", pl.DataFrame()
    for name in names:
        cells = _load(book, name, "string")
        count = sum(int(column.str.contains(r"^-?\d").sum()) for column in cells)
        if count > most:
            most, chosen, texts = count, name, cells
    if not most:
        raise InputError(f"There are no numbers in {listed(names)}. Send a sheet with a table.")
    if len(names) > 1:
        context.warn(f"Of the sheets {listed(names)}, {chosen!r} was read. `sheet` picks another.")
    stripped = pl.all().str.strip_chars()
    return chosen, texts.select(pl.when(stripped != "").then(stripped))


def _as_text(number: pl.Series, text: pl.Series) -> pl.Series:
    """The numbers among the text cells, without a decimal mark: 2.5 is written 25e-1."""
    parts = number.cast(pl.String).str.extract_groups(r"^(-?\d+)\.?(\d*)(?:e\+?(-?\d+))?$")
    whole, decimals, exponent = parts.struct.unnest()
    exponent = exponent.cast(pl.Int64).fill_null(0) - decimals.str.len_bytes()
    return (whole + decimals + "e" + exponent.cast(pl.String)).fill_null(text).alias(text.name)


def _require_modest(archive: zipfile.ZipFile, context: Context) -> None:
    """The reader fills a sheet's whole rectangle and copies shared text into every cell."""
    longest_text = shared_cells = 0
    for member in archive.infolist():
        rows = height = width = 0
        with archive.open(member) as content:
            tail = b""
            while block := content.read(_BLOCK):
                xml = pl.Series([(tail + block).decode(errors="replace")])
                tail = block[-40:]
                if "sharedstrings" in member.filename.lower():
                    texts = xml.str.split("si>").explode().str.len_bytes()
                    promised = xml.str.extract(_PROMISED_TEXTS).cast(pl.Float64).fill_null(0)
                    context.limits.require_values(promised[0])
                    longest_text = max(longest_text, texts.sort()[-1])
                elif xml.str.contains(_CELL)[0]:
                    cells = xml.str.split("row>").explode().str.count_matches(_CELL)
                    last_row, last_column = _farthest_cell(xml)
                    rows += len(cells)
                    height, width = max(height, last_row), max(width, last_column, cells.sort()[-1])
                    shared_cells += xml.str.count_matches(r"""t\s*=\s*["']s["']""")[0]
                    context.require_shape(max(height, rows - 1), width)
    context.limits.require_bytes(longest_text * shared_cells / 8)


def _farthest_cell(xml: pl.Series) -> tuple[int, int]:
    references = xml.str.extract_all(_REFERENCE).explode().str.strip_chars_start(" \t\r\nr=")
    references = references.str.slice(1).str.to_uppercase().drop_nulls()
    rows = references.str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pl.Float64)
    columns = [
        sum(26**place * (ord(letter) - ord("@")) for place, letter in enumerate(letters[:-9:-1]))
        for letters in references.str.strip_chars_end("0123456789").unique()
    ]
    return int(rows.to_numpy().clip(max=1e18).max(initial=0)), max(columns, default=0)
