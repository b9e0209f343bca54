"""Parses JSON and JSON Lines without keeping other threads waiting."""

import codecs
import json
import re
from typing import Any, BinaryIO

import polars as pl
import pydantic_core

from dynascope.errors import InputError, TooLargeError
from dynascope.reading.context import Context

# The quick parser holds the GIL, so it is given no more than a few hundredths of a second.
_QUICK_BYTES = 4_000_000
_LONG_ARRAY = 50_000
_LIFTED = "\0array "


def parse_json(file: BinaryIO, context: Context) -> Any:
    """Lists, dicts and values, with a polars column in the place of each long flat list."""
    content = file.read().removeprefix(codecs.BOM_UTF8).strip()
    context.note(format="json")
    end = content.find(b"\n")
    if end > 0 and re.fullmatch(rb"[\]}][\[{]", _around(content, end)):
        context.note(format="jsonl")
        lines = pl.Series([content.decode()]).str.replace_all(r"\s*\n\s*", ",")
        content = f"[{lines[0]}]".encode()
    content, lifted = _lift_long_arrays(content, context)
    containers, items = content.count(b"[") + content.count(b"{"), content.count(b",")
    if 25 * containers + 10 * items > context.limits.bytes:  # A quarter of their size as objects.
        raise TooLargeError(
            "The JSON has more rows or records than the limit on its size allows. "
            "Send one list for each column, or CSV, or raise the limit."
        )
    try:
        if len(content) <= _QUICK_BYTES:
            found = pydantic_core.from_json(content)
        else:  # Each call of a Python function lets other threads run.
            found = json.loads(content, parse_float=_number, parse_int=_number, object_hook=_same)
    except ValueError as error:
        raise InputError(f"The JSON is not valid: {error}. Mend it and send it again.") from None
    return _put_back(found, lifted) if lifted else found


def _around(content: bytes, position: int) -> bytes:
    """The last character before a position and the first from it on, spaces aside."""
    before, after = content[max(position - 99, 0) : position], content[position : position + 99]
    return before.rstrip()[-1:] + after.lstrip()[:1]


def _lift_long_arrays(content: bytes, context: Context) -> tuple[bytes, dict[str, pl.Series]]:
    """Have polars parse the long flat arrays that are a field's value, or the whole text."""
    pieces: list[bytes] = []
    lifted: dict[str, pl.Series] = {}
    done = end = 0
    for _ in range(1_000):
        start = content.find(b"[", end)
        end = content.find(b"]", start + 1)
        if start < 0 or end < 0:
            break
        if end - start < _LONG_ARRAY or _around(content, start) not in (b":[", b"["):
            continue
        if (column := _flat_array(content[start + 1 : end], context)) is not None:
            key = f"{_LIFTED}{len(lifted)}"
            lifted[key] = column
            pieces += [content[done:start], json.dumps(key).encode()]
            done = end + 1
    return b"".join([*pieces, content[done:]]), lifted


def _flat_array(items: bytes, context: Context) -> pl.Series | None:
    if b"[" in items or b"{" in items:
        return None
    count = items.count(b",") + 1
    context.limits.require_values(count)
    try:
        if b'"' in items:
            if items.count(b'"') != 2 * count:
                return None
            return pl.read_json(b'{"items":[' + items + b"]}").to_series().explode()
        column = pl.read_csv(
            items.translate(None, b"\r\n\t"),
            has_header=False,
            eol_char=",",
            separator="\0",
            null_values=["null", " null"] if b"u" in items else None,
            schema={"items": pl.Float64},
        ).to_series()
    except pl.exceptions.PolarsError:
        return None
    nulls = items.count(b"null") if column.has_nulls() else 0
    return column if (len(column), column.null_count()) == (count, nulls) else None


def _put_back(found: Any, lifted: dict[str, pl.Series]) -> Any:
    if isinstance(found, dict):
        return {key: _put_back(value, lifted) for key, value in found.items()}
    if isinstance(found, list) and found and isinstance(found[0], dict):
        return [_put_back(item, lifted) for item in found]
    return lifted.get(found, found) if isinstance(found, str) else found


def _number(text: str) -> float:
    return float(text)


def _same(record: dict[str, Any]) -> dict[str, Any]:
    return record
