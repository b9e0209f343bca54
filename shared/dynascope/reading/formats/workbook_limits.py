"""Measures a workbook before its reader does.

The reader fills a sheet's whole rectangle, and copies shared text into every cell.
"""

import zipfile
from collections.abc import Iterator

import polars as pl

from dynascope.reading.context import Context

_BLOCK = 1 << 23
_CELL = r"<(?:\w+:)?c[\s/>]"
_PROMISED_TEXTS = r"""uniqueCount\s*=\s*["']([0-9]+)"""
_REFERENCE = r"""\sr\s*=\s*["'][A-Za-z]*[0-9]+"""
# A cell that does not begin with its place, or a place past column Z or row 999,999.
_FAR_CELL = r"""<(\w+:)?c([/>]|\s[^r]|\sr[^=])|\sr\s*=\s*["']([A-Za-z]{2}|[A-Za-z]?[0-9]{7})"""
_NEAR_CELLS = 26_000_000


def require_modest(archive: zipfile.ZipFile, context: Context) -> None:
    longest_text = shared_cells = 0
    for member in archive.infolist():
        may_be_large = context.limits.values < _NEAR_CELLS
        for xml in _blocks(archive, member):
            if "sharedstrings" in member.filename.lower():
                texts = xml.str.split("si>").explode().str.len_bytes()
                promised = xml.str.extract(_PROMISED_TEXTS).cast(pl.Float64).fill_null(0)
                context.limits.require_values(promised[0])
                longest_text = max(longest_text, texts.sort()[-1])
            elif xml.str.contains(_CELL)[0]:
                shared_cells += xml.str.count_matches(r"""t\s*=\s*["']s["']""")[0]
            may_be_large = may_be_large or xml.str.contains(_FAR_CELL)[0]
        if may_be_large:
            _require_rectangle(_blocks(archive, member), context)
    context.limits.require_bytes(longest_text * shared_cells / 8)


def _blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[pl.Series]:
    """The member's text in overlapping pieces, for polars to search without holding the GIL."""
    with archive.open(member) as content:
        tail = b""
        while block := content.read(_BLOCK):
            yield pl.Series([(tail + block).decode(errors="replace")])
            tail = block[-40:]


def _require_rectangle(blocks: Iterator[pl.Series], context: Context) -> None:
    rows = height = width = 0
    for xml in blocks:
        if xml.str.contains(_CELL)[0]:
            cells = xml.str.split("row>").explode().str.count_matches(_CELL)
            last_row, last_column = _farthest_cell(xml)
            rows += len(cells)
            height, width = max(height, last_row), max(width, last_column, cells.sort()[-1])
            context.require_shape(max(height, rows - 1), width)


def _farthest_cell(xml: pl.Series) -> tuple[int, int]:
    references = xml.str.extract_all(_REFERENCE).explode().str.strip_chars_start(" \t\r\nr=")
    references = references.str.slice(1).str.to_uppercase().drop_nulls()
    rows = references.str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pl.Float64)
    columns = [
        sum(26**place * (ord(letter) - ord("@")) for place, letter in enumerate(letters[:-9:-1]))
        for letters in references.str.strip_chars_end("0123456789").unique()
    ]
    return int(rows.to_numpy().clip(max=1e18).max(initial=0)), max(columns, default=0)
