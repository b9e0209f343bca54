"""Long JSON arrays of one shape, parsed by polars: quickly, and without holding the GIL.

Each function gives None for an array of any other shape, which the general parser then takes.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
import pydantic_core

from dynascope.reading.context import Context

_HEAD = 20_000
_BLOCK = 1 << 18
_AS_SPACES = bytes.maketrans(b"\r\n\t", b"   ")


def parse_array(array: bytes, context: Context) -> pl.Series | None:
    """A column of numbers, of texts, of rows of numbers, or of flat records."""
    items = array[1:-1].strip()
    try:
        if b"{" in items:
            return _records(array, array, pl.read_json, context)
        return _texts(items, context) if b'"' in items else _numbers(items, context)
    except (pl.exceptions.PolarsError, ValueError):
        return None


def parse_lines(lines: bytes, context: Context) -> pl.Series | None:
    """JSON Lines of flat records."""
    try:
        head = b"[" + b",".join(lines[:_HEAD].splitlines()[:-1]) + b"]"
        return _records(lines, head, pl.read_ndjson, context)
    except (pl.exceptions.PolarsError, ValueError):
        return None


def count(content: bytes, letter: str) -> int:
    """As `bytes.count`, but several times faster, and other threads run meanwhile."""
    codes = np.frombuffer(content, np.uint8)
    blocks = (codes[start : start + _BLOCK] for start in range(0, len(codes), _BLOCK))
    return sum(int(np.count_nonzero(block == ord(letter))) for block in blocks)


def _texts(items: bytes, context: Context) -> pl.Series | None:
    length = count(items, ",") + 1
    if b"[" in items or b"\\" in items or count(items, '"') != 2 * length:
        return None
    context.limits.require_values(length)
    # Between two commas stand a text in quotes, and nothing on either side of it.
    before, texts, after = _cells(items, ",", '"', [pl.Float64, pl.String, pl.Float64])
    return texts if before.null_count() == after.null_count() == length else None


def _numbers(items: bytes, context: Context) -> pl.Series | None:
    size, has_rows = count(items, ",") + 1, b"[" in items
    width, ends = 1, (",", "\0")
    if has_rows:
        first_row = items[: items.find(b"]")].rstrip()
        between = items[len(first_row) : items.find(b"[", 1) + 1]
        if b"".join(between.split()) != b"],[":
            return None
        items = items[1:-1].rstrip().replace(between, b"\0")
        width, ends = first_row.count(b",") + 1, ("\0", ",")
    context.require_shape(size // width, width)
    nulls = items.count(b"null") if b"u" in items else 0
    table = _cells(items.replace(b"null", b" ") if nulls else items, *ends, [pl.Float64] * width)
    if (len(table) * width, _null_count(table)) != (size, nulls):
        return None
    if not has_rows:
        return table.to_series()
    return table.fill_null(np.nan).select(pl.concat_arr(pl.all())).to_series()


def _cells(text: bytes, row_end: str, cell_end: str, types: list[Any]) -> pl.DataFrame:
    """The text read as CSV, which polars parses several times faster than JSON."""
    return pl.read_csv(
        text.translate(_AS_SPACES) if b"\n" in text else text,
        has_header=False,
        eol_char=row_end,
        separator=cell_end,
        quote_char=None,
        schema={str(index): dtype for index, dtype in enumerate(types)},
    )


def _records(
    content: bytes, head: bytes, read: Callable[..., pl.DataFrame], context: Context
) -> pl.Series | None:
    """The first records give the fields. Counts of quotes and nulls show that all have those."""
    first = pydantic_core.from_json(head[:_HEAD], allow_partial=True)[:-1]
    if not first or not all(isinstance(record, dict) for record in first) or not first[0]:
        return None
    schema = {name: _type_of([record.get(name) for record in first]) for name in first[0]}
    # polars would take `true` for 1.
    if None in schema.values() or b"true" in content or b"false" in content:
        return None
    length = count(content, "{")
    context.require_shape(length, len(schema))
    table = read(content, schema=schema)
    texts = sum(len(column) - column.null_count() for column in table if column.dtype == pl.String)
    if len(table) != length or count(content, '"') != 2 * (length * len(schema) + texts):
        return None
    nulls = _null_count(table)  # A field that is lacking is null too.
    if nulls and nulls != content.count(b"null"):
        return None
    return table.with_columns(pl.col(pl.Float64).fill_null(np.nan)).to_struct()


def _type_of(cells: list[Any]) -> type[pl.DataType] | None:
    types = set(map(type, cells)) - {type(None)}
    return pl.Float64 if types <= {int, float} else pl.String if types == {str} else None


def _null_count(table: pl.DataFrame) -> int:
    return sum(column.null_count() for column in table)
