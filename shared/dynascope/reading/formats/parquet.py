"""Parquet files."""

import subprocess
import sys
from typing import BinaryIO

import polars as pl

from dynascope.errors import TooLargeError
from dynascope.reading.context import Context
from dynascope.reading.formats import parquet_decoder
from dynascope.reading.table import Table, named

_PATIENCE = 120


def read_parquet(file: BinaryIO, context: Context) -> Table:
    context.note(format="parquet")
    limits = context.limits
    decode = _decode_apart if limits.isolate else parquet_decoder.decode
    frame = decode(file, limits.values, limits.bytes)
    if frame is None:
        raise TooLargeError(
            f"The file holds more than the limit of {limits.values:,} values or {limits.bytes:,} "
            "bytes after decompression. Send fewer rows or columns, or raise the limit."
        )
    context.require_shape(*frame.shape)
    return Table(named(frame, frame.columns))


def _decode_apart(file: BinaryIO, most_values: int, most_bytes: int) -> pl.DataFrame | None:
    command = [sys.executable, "-P", parquet_decoder.__file__, str(most_values), str(most_bytes)]
    try:
        done = subprocess.run(command, input=file.read(), capture_output=True, timeout=_PATIENCE)
    except subprocess.TimeoutExpired:
        raise ValueError("decoding does not end") from None
    if done.returncode == parquet_decoder.TOO_LARGE:
        return None
    if done.returncode:
        raise ValueError("its structure is not valid")
    return pl.read_ipc_stream(done.stdout)
