"""A job's JSON as text for people: what the report and the command both show."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_LONGEST_LIST = 8
_MOST_COLUMNS = 9


@dataclass(frozen=True)
class Table:
    """The first rows of a list of objects, and how many were left out."""

    name: str
    columns: list[str]
    rows: list[list[str]]
    hidden: int


def text(value: Any) -> str:
    """A JSON value, short enough for one cell."""
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:,.5g}"
        case list() if _is_short(value):
            return ", ".join(map(text, value)) or "none"
        case list():
            return f"{len(value):,} values"
    return str(value)


def untold(job: Mapping[str, Any]) -> dict[str, Any]:
    """The job's result, less the fields that only repeat its summary."""

    def is_told(value: Any) -> bool:
        items = value if isinstance(value, list) and value else [value]
        return all(item in job["summary"] for item in items)

    return {name: value for name, value in (job["result"] or {}).items() if not is_told(value)}


def measures(result: Mapping[str, Any]) -> dict[str, str]:
    """The result's single values and short lists, by their path."""
    return {
        path: text(value)
        for path, value in leaves(result)
        if value is not None and (not isinstance(value, list) or _is_short(value))
    }


def tables(result: Mapping[str, Any], most_rows: int) -> list[Table]:
    """The result's lists of objects, such as peaks or change points."""
    found = []
    for path, items in leaves(result):
        if isinstance(items, list) and items and isinstance(items[0], dict):
            rows = [_by_last_name(measures(item)) for item in items[:most_rows]]
            columns = list(dict.fromkeys(name for row in rows for name in row))[:_MOST_COLUMNS]
            cells = [[row.get(name, text(None)) for name in columns] for row in rows]
            found.append(Table(path, columns, cells, len(items) - len(rows)))
    return found


def settings(job: Mapping[str, Any]) -> dict[str, str]:
    """The job's selection and parameters in full precision, so that they can be given again."""
    selection = {
        name: job.get(name) or None for name in ("channel", "slice", "transform", "window")
    }
    return {
        path: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for path, value in (*leaves(selection), *leaves(job["params"]))
        if value is not None
    }


def leaves(document: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in document.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _by_last_name(row: dict[str, str]) -> dict[str, str]:
    """The row under short headings. Nested values that would then share one are left out."""
    short = {path: path.rpartition(".")[2] for path in row}
    uses = Counter(short.values())
    return {name: row[path] for path, name in short.items() if path == name or uses[name] == 1}


def _is_short(items: list[Any]) -> bool:
    return len(items) <= _LONGEST_LIST and not any(isinstance(i, dict | list) for i in items)
