"""From bytes to a series."""

import io
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from dynascope.errors import InputError, explain
from dynascope.reading.document import SeriesDocument
from dynascope.reading.options import Limits, Reading, ReadOptions
from dynascope.series import Series, as_series
from dynascope.time_axis import TimeAxis


def read(source: bytes | str | PathLike[str], **options: Any) -> Series:
    """Read a file as a series."""
    file = source if isinstance(source, bytes) else Path(source)
    return read_file(file, ReadOptions(**options), Limits()).series


def read_file(source: bytes | Path, options: ReadOptions, limits: Limits) -> Reading:
    import polars as pl

    data = source if isinstance(source, bytes) else source.read_bytes()
    limits.require_bytes(len(data))
    try:
        if data.startswith(b"{"):
            return read_document(SeriesDocument.model_validate_json(data), options, limits)
        if data.startswith(b"\x93NUMPY"):
            return Reading(as_series(np.load(io.BytesIO(data)), options.step), {"format": "npy"})
        if not data.lstrip(b'" ')[:1].isalpha():
            return Reading(
                as_series(np.loadtxt(io.BytesIO(data)), options.step), {"format": "text"}
            )
        frame = pl.read_csv(data, try_parse_dates=True)
    except ValidationError as error:
        raise InputError(explain(error.errors())) from None
    except (ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(str(error)) from None
    series = as_series(frame.select(options.column or pl.selectors.numeric()), options.step)
    times = frame.to_series()
    if times.dtype == pl.Datetime:
        step = (times[1] - times[0]).total_seconds()
        axis = TimeAxis(kind="clock", start=times[0].isoformat(), step=step, unit="s")
        series = replace(series, time=axis)
    return Reading(series, {"format": "text"})


def read_document(document: SeriesDocument, options: ReadOptions, limits: Limits) -> Reading:
    series = as_series(document.values, options.step or document.step)
    limits.require_values(series.data.size)
    return Reading(series, {"format": "json"}, [], document.name)
