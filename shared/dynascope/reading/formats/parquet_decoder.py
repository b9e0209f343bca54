"""Decodes Parquet, in this process or, run as a script, in one of its own.

polars trusts the sizes inside a file, and ends the whole process when it cannot allocate one.
As a script this imports polars alone, reads standard input and writes an Arrow stream.
"""

import io
import os
import resource
import sys
import threading
import time
from typing import BinaryIO

import polars as pl

TOO_LARGE = 3
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_WORKING_MEMORY = 200_000_000


def decode(file: BinaryIO, most_values: int, most_bytes: int) -> pl.DataFrame | None:
    """The file's flat columns, or None if they are past the limits."""
    scan = pl.scan_parquet(file).select(~pl.selectors.nested() & ~pl.selectors.binary())
    rows, columns = scan.select(pl.len()).collect().item(), len(scan.collect_schema())
    if rows * max(columns - 1, 1) > most_values or 8 * rows * columns > most_bytes:
        return None
    frame = scan.collect()
    return frame if frame.estimated_size() <= most_bytes else None


def _stop_past(most_bytes: int) -> None:
    """No header gives the size of the text in a file, so watch it being unpacked."""
    ceiling = _peak_memory() + 3 * most_bytes + _WORKING_MEMORY
    while _peak_memory() < ceiling:
        time.sleep(0.01)
    os._exit(TOO_LARGE)


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT


if __name__ == "__main__":
    values, size = map(int, sys.argv[1:])
    threading.Thread(target=_stop_past, args=[size], daemon=True).start()
    if (table := decode(io.BytesIO(sys.stdin.buffer.read()), values, size)) is None:
        sys.exit(TOO_LARGE)
    table.write_ipc_stream(sys.stdout.buffer)
