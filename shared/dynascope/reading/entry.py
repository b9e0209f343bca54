"""The ways in. polars takes a while to load, so what needs it is imported when it is used."""

import io
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from dynascope.errors import InputError, explain
from dynascope.reading.context import Context
from dynascope.reading.document import SeriesDocument
from dynascope.reading.formats.detect import Content, read_content
from dynascope.reading.options import Limits, Reading, ReadOptions
from dynascope.reading.untimed import array_reading, is_taken_whole
from dynascope.series import Series, is_frame

# A script reads its own files, and should not wait for a second process.
_USUAL_LIMITS = Limits(isolate=False)


def read(source: Any, *, limits: Limits = _USUAL_LIMITS, **options: Any) -> Series:
    """Read a series from a path, from a file's bytes, or from a pandas or polars object.

    The options are those of `ReadOptions`; one that can be repeated takes a value or a list.

        load = read("export.csv", column="Load", missing=-9999)
    """
    settings = _validated(options)
    if is_frame(source):
        from dynascope.reading.formats.frames import frame_table

        return _reading(frame_table(source), Context(settings, limits)).series
    if not isinstance(source, bytes | str | PathLike):
        raise InputError("The source must be a path, a file's bytes, or a pandas or polars object.")
    return read_file(source if isinstance(source, bytes) else Path(source), settings, limits).series


def events(times: Any, step: float) -> Series:
    """Count events per `step`. `times` are numbers, or dates with `step` in seconds."""
    from dynascope.reading.formats.frames import frame_table
    from dynascope.reading.table import Table

    context = Context(_validated({"kind": "events", "step": step}), Limits())
    if is_frame(times):
        found = frame_table(times.to_series() if hasattr(times, "asi8") else times)
        return _reading(Table(found.columns[-1:]), context).series
    array = np.asarray(times)
    if array.ndim != 1:
        raise InputError("The times of the events must be one list.")
    return _reading(array.astype(str) if array.dtype == object else array, context).series


def read_file(source: bytes | Path, options: ReadOptions, limits: Limits) -> Reading:
    """Read a file of any format, which is told from its bytes."""
    context = Context(options, limits)
    with io.BytesIO(source) if isinstance(source, bytes) else source.open("rb") as file:
        return _reading(read_content(file, context), context)


def read_document(document: SeriesDocument, options: ReadOptions, limits: Limits) -> Reading:
    """Read a series that was written out in JSON."""
    from dynascope.reading.formats.json_files import document_table

    context = Context(options, limits, {"format": "json"})
    return _reading(document_table(document, context), context)


def _reading(content: Content, context: Context) -> Reading:
    if isinstance(content, np.ndarray) and is_taken_whole(content, context.options):
        return array_reading(content, context)
    from dynascope.reading.formats.variables import array_table
    from dynascope.reading.pipeline import to_reading

    table = array_table(content, context) if isinstance(content, np.ndarray) else content
    return to_reading(table, context)


def _validated(options: dict[str, Any]) -> ReadOptions:
    """Python callers write `column=2` and `missing=-200`, where a query has lists of text."""
    for name, value in options.items():
        if name in ("column", "exclude", "missing"):
            options[name] = list(map(str, value if isinstance(value, list | tuple) else [value]))
        elif name in ("time_column", "sheet") and value is not None:
            options[name] = str(value)
    try:
        return ReadOptions(**options)
    except ValidationError as error:
        raise InputError(explain(error.errors())) from None
