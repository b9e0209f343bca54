"""Parses JSON and JSON Lines without keeping other threads waiting."""

import codecs
import json
import re
from typing import Any, BinaryIO

import polars as pl
import pydantic_core

from dynascope.errors import InputError, TooLargeError
from dynascope.reading.cells import kind_of
from dynascope.reading.context import MOST_COLUMNS, Context
from dynascope.reading.formats.encoding import PADDING
from dynascope.reading.formats.json_arrays import count, parse_array, parse_lines

# The quick parser holds the GIL, so it is given no more than a few hundredths of a second.
_QUICK_BYTES = 4_000_000
_START = 500_000
_LONG_ARRAY = 50_000
_LIFTED = "\0array "
_ROWS_OPEN, _ROWS_CLOSE = re.compile(rb"\[\s*\["), re.compile(rb"\]\s*\]")


def parse_json(file: BinaryIO, context: Context) -> Any:
    """Lists, dicts and values, with a polars column in the place of each long regular list."""
    content = file.read().removeprefix(codecs.BOM_UTF8).rstrip(PADDING).strip()
    context.note(format="json")
    end = content.find(b"\n")
    if end > 0 and re.fullmatch(rb"[\]}][\[{]", _around(content, end)):
        context.note(format="jsonl")
        _require_room(content, context)
        if len(content) > _LONG_ARRAY and (records := parse_lines(content, context)) is not None:
            return records
        lines = pl.Series([content.decode()]).str.replace_all(r"\s*\n\s*", ",")
        content = f"[{lines[0]}]".encode()
    content, lifted = _lift_long_arrays(content, context)
    _require_room(content, context)
    found = _parsed(content) if len(content) <= _QUICK_BYTES else _parsed_in_turns(content)
    return _put_back(found, lifted) if lifted else found


def _parsed(content: bytes, *, allow_partial: bool = False) -> Any:
    try:
        return pydantic_core.from_json(content, allow_partial=allow_partial)
    except ValueError as error:
        raise _invalid(error) from None


def _parsed_in_turns(content: bytes) -> Any:
    """Each hook lets other threads run. Masses of lists or names call none, and are refused."""
    if _is_no_table(_parsed(content[:_START], allow_partial=True)):
        raise InputError(
            "The JSON is not a table of numbers. Send a list of values, rows or records, "
            "or one list for each column."
        )
    try:
        return json.loads(content, parse_float=_number, parse_int=_number, object_hook=_same)
    except ValueError as error:
        raise _invalid(error) from None


def _is_no_table(start: Any) -> bool:
    """Whether what a text's start breaks off in is a mass of named fields, or of matrices."""
    if not isinstance(start, dict | list) or not start:
        return False
    if len(start) <= MOST_COLUMNS:
        return _is_no_table(start[next(reversed(start)) if isinstance(start, dict) else -1])
    if isinstance(start, dict):
        return kind_of(next(iter(start))) not in ("number", "time")
    return isinstance(start[0], list) and all(isinstance(item, list | dict) for item in start[0])


def _invalid(error: ValueError) -> InputError:
    return InputError(f"The JSON is not valid: {error}. Mend it and send it again.")


def _require_room(content: bytes, context: Context) -> None:
    containers, items = count(content, "[") + count(content, "{"), count(content, ",")
    if 25 * containers + 10 * items > context.limits.bytes:  # A quarter of their size as objects.
        raise TooLargeError(
            "The JSON has more rows or records than the limit on its size allows. "
            "Send one list for each column, or CSV, or raise the limit."
        )


def _around(content: bytes, position: int) -> bytes:
    """The last character before a position and the first from it on, spaces aside."""
    before, after = content[max(position - 99, 0) : position], content[position : position + 99]
    return before.rstrip()[-1:] + after.lstrip()[:1]


def _lift_long_arrays(content: bytes, context: Context) -> tuple[bytes, dict[str, pl.Series]]:
    """Have polars parse the long arrays that are a field's value, or the whole text."""
    pieces: list[bytes] = []
    lifted: dict[str, pl.Series] = {}
    done = end = 0
    for _ in range(1_000):
        start = content.find(b"[", end)
        if start < 0 or not (end := _end_of_array(content, start)):
            break
        if end - start < _LONG_ARRAY or _around(content, start) not in (b":[", b"["):
            continue
        array = content[start:end]
        if b"{" in array:
            _require_room(array, context)
        if (column := parse_array(array, context)) is not None:
            key = f"{_LIFTED}{len(lifted)}"
            lifted[key] = column
            pieces += [content[done:start], json.dumps(key).encode()]
            done = end
    return b"".join([*pieces, content[done:]]), lifted


def _end_of_array(content: bytes, start: int) -> int:
    """Where an array ends if it is flat or holds flat rows; 0 if it never does."""
    if not _ROWS_OPEN.match(content, start):
        return content.find(b"]", start) + 1
    close = _ROWS_CLOSE.search(content, start)
    return close.end() if close else 0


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
