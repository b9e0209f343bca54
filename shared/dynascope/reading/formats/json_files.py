"""The shapes of JSON: the series document, records, columns and Prometheus query results."""

from itertools import islice
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from pydantic import ValidationError

from dynascope.errors import InputError, explain
from dynascope.reading.cells import kind_of
from dynascope.reading.context import Context
from dynascope.reading.document import SeriesDocument
from dynascope.reading.formats.json_text import parse_json
from dynascope.reading.names import quoted
from dynascope.reading.table import Table, flattened, named

_BATCH = 50_000


def read_json(file: BinaryIO, context: Context) -> Table:
    return _table(parse_json(file, context), context)


def document_table(document: SeriesDocument, context: Context) -> Table:
    """`values` and `times` may also be columns that `parse_json` lifted out."""
    context.suggest(step=document.step, time_unit=document.time_unit)
    if document.kind == "events":
        context.options = context.options.model_copy(update={"kind": "events"})
    values = document.values
    has_rows = len(values) > 0 and isinstance(values[0], list | pl.Series)
    columns = _row_columns(values, context) if has_rows else [_column(values).alias("value")]
    if document.channels is not None and len(document.channels) != len(columns):
        raise InputError(
            f"`channels` has {len(document.channels):,} names, and `values` has "
            f"{len(columns):,} channels. Give one name for each."
        )
    names = document.channels or [column.name for column in columns]
    if document.times is not None:
        if len(document.times) != len(values):
            raise InputError(
                f"`times` has {len(document.times):,} entries, and `values` has {len(values):,}. "
                "Give one time for each value."
            )
        columns = named([*columns, _column(document.times)], [*names, "times"])
        context.suggest(time_column=columns[-1].name)
    else:
        columns = named(columns, names)
    return Table(columns, time_by=None, marks_missing=True, name=document.name)


def _table(found: Any, context: Context) -> Table:
    if isinstance(found, dict):
        return _object_table(found, context)
    if isinstance(found, pl.Series) and found.dtype == pl.Struct:
        return Table(named(found.struct.unnest(), found.struct.fields))
    first = found[0] if len(found) else None
    if isinstance(first, list | pl.Series):
        return Table(_row_columns(found, context), time_by="values")
    if not isinstance(first, dict):
        return Table([_column(found).alias("value")], time_by=None, marks_missing=True)
    if not all(isinstance(record, dict) for record in found):
        raise InputError("The JSON list mixes objects with other things. Send only objects.")
    if isinstance(first.get("metric"), dict):
        return _prometheus_table(found, context)
    if len(found) == 1 and any(map(_holds_table, first.values())):
        return _object_table(first, context)
    records = [flattened(r) if dict in map(type, r.values()) else r for r in found]
    names = list({name: None for record in records for name in record})
    context.require_shape(len(records), len(names))
    return Table(named((_column([r.get(name) for r in records]) for name in names), names))


def _object_table(found: dict[str, Any], context: Context) -> Table:
    if isinstance(found.get("metric"), dict):
        return _prometheus_table([found], context)
    if found.get("status") == "error":
        raise InputError(f"This is a failed query's answer: {quoted(found.get('error'))}.")
    lists = {key: value for key, value in found.items() if isinstance(value, list | pl.Series)}
    if "columns" in lists and (rows := lists.get("data", lists.get("values"))) is not None:
        index = [_column(lists["index"])] if "index" in lists else []
        names = ["index"] * len(index) + found["columns"]
        return _equally_long([*index, *_row_columns(rows, context)], names)
    if "values" not in found:
        if not lists and _is_indexed_column(found) and not _is_indexed_column(found[min(found)]):
            cells = {k: v if isinstance(v, dict) else {"value": v} for k, v in found.items()}
            return _table([{"index": key} | row for key, row in cells.items()], context)
        if len(lists) > 1 and len({len(value) for value in lists.values()}) == 1:
            return _equally_long([_column(value) for value in lists.values()], list(lists))
        if found and all(_is_indexed_column(value) for value in found.values()):
            keys = list({key: None for value in found.values() for key in value})
            context.require_shape(len(keys), len(found) + 1)
            columns = [_column([value.get(key) for key in keys]) for value in found.values()]
            return Table(named([_column(keys), *columns], ["index", *found]))
        inner = {
            key: value
            for key, value in found.items()
            if _holds_table(value) or _is_indexed_column(value)
        }
        if inner:
            return _table(max(inner.values(), key=len), context)
        if "resultType" in found or "resultType" in str(found.get("data"))[:100]:
            raise InputError("The query's result is empty. Send one that matches a series.")
    return document_table(_document(found), context)


def _is_indexed_column(value: Any) -> bool:
    """Whether this maps times to values, as pandas writes a column by default."""
    return isinstance(value, dict) and kind_of(next(iter(value), "")) in ("number", "time")


def _holds_table(value: Any) -> bool:
    if isinstance(value, dict):
        return any(
            isinstance(item, list | pl.Series) or _holds_table(item) for item in value.values()
        )
    if isinstance(value, pl.Series):
        return value.dtype.is_nested()
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict | list)


def _document(found: dict[str, Any]) -> SeriesDocument:
    """Validating holds the GIL, so only the start of a long list is. Later steps check the rest."""
    long = {
        key: value
        for key, value in found.items()
        if isinstance(value, pl.Series)
        or (key in ("values", "times") and isinstance(value, list) and len(value) > _BATCH)
    }
    starts = {k: v[:100] if isinstance(v, list) else v[:100].to_list() for k, v in long.items()}
    fields = dict(islice(found.items(), 100))  # Of so many, most are unknown.
    try:
        return SeriesDocument.model_validate(fields | starts).model_copy(update=long)
    except ValidationError as error:
        raise InputError(explain(error.errors())) from None


def _prometheus_table(results: list[dict[str, Any]], context: Context) -> Table:
    """A long table, whose series are named by the labels that tell them apart."""
    context.note(format="prometheus")
    context.suggest(time_unit="unix_s")
    shared = set.intersection(*(set(result["metric"].items()) for result in results))
    frames = []
    for result in results:
        labels = {k: v for k, v in result["metric"].items() if (k, v) not in shared}
        labels.pop("__name__", None)
        selector = ",".join(f'{key}="{value}"' for key, value in labels.items())
        name = result["metric"].get("__name__", "") + (f"{{{selector}}}" if selector else "")
        points = result.get("values", [])
        times, values = _row_columns(points if len(points) else [result["value"]], context)
        columns = {"time": times, "value": values.cast(pl.String), "metric": name or "value"}
        frames.append(pl.DataFrame(columns))
    context.suggest(decimal=".")
    return Table(pl.concat(frames).get_columns(), marks_missing=True)


def _equally_long(columns: list[pl.Series], names: list[Any]) -> Table:
    if len(columns) != len(names) or len({len(column) for column in columns}) > 1:
        raise InputError("The JSON's columns, names and index differ in length. Make them agree.")
    return Table(named(columns, names))


def _row_columns(rows: Any, context: Context) -> list[pl.Series]:
    width = len(rows[0])
    if isinstance(rows, pl.Series) and rows.dtype == pl.Array:
        return named((rows.arr.get(index) for index in range(width)), [""] * width)
    for index, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != width:
            raise InputError(
                f"Row {index + 1:,} does not have {width:,} values, as the first does. "
                "Send rows of equal length, with `null` for a missing value."
            )
    context.require_shape(len(rows), width)
    return named((_column([row[index] for row in rows]) for index in range(width)), [""] * width)


def _column(items: Any) -> pl.Series:
    """Numbers if all are, and otherwise text, for the later steps to read or report."""
    if isinstance(items, pl.Series):
        return items
    batches = [items[start : start + _BATCH] for start in range(0, max(len(items), 1), _BATCH)]
    if all(set(map(type, batch)) <= {int, float, type(None)} for batch in batches):
        return pl.Series(np.concatenate([np.array(batch, np.float64) for batch in batches]))
    texts = ([None if item is None else str(item) for item in batch] for batch in batches)
    return pl.concat([pl.Series(batch, dtype=pl.String) for batch in texts])
