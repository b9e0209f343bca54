"""Reading clean files, beside the bare calls of the libraries that parse them."""

import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import dynascope
from benchmarks.harness import Figure, Race, best_time

ROWS = 10_000_000


def entries() -> Iterator[Race | Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for times in ("no times", "numeric times", "ISO times"):
            path = _csv(folder, times, ROWS)
            # Without `try_parse_dates`, polars leaves the times as text.
            peers = {"polars.read_csv": partial(pl.read_csv, path)}
            if times == "ISO times":
                peers["polars, parsing dates"] = partial(pl.read_csv, path, try_parse_dates=True)
            yield Race(
                f"read a CSV of 1e7 rows, {times}", partial(dynascope.read, path), peers, _same
            )
        small = _csv(folder, "ISO times", ROWS // 10)
        yield Figure(
            "read a CSV: time for 1e7 rows over that for 1e6", partial(_growth, small, path)
        )
        yield from _other_forms(folder, _table("ISO times", ROWS // 10))


def _other_forms(folder: Path, table: pl.DataFrame) -> Iterator[Race]:
    german, aligned, body = folder / "german.csv", folder / "aligned.txt", folder / "body.json"
    table.write_csv(german, separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M:%S")
    as_saved = partial(
        pd.read_csv, german, sep=";", decimal=",", parse_dates=[0], date_format="%d.%m.%Y %H:%M:%S"
    )
    yield Race(
        "read 1e6 rows with decimal commas and day-first dates",
        partial(dynascope.read, german),
        {"pandas, told the format": as_saved},
        _same,
    )
    np.savetxt(aligned, np.c_[np.arange(len(table)), table["x"]], "%14.5f")
    yield Race(
        "read 1e6 rows of aligned text",
        partial(dynascope.read, aligned),
        {"numpy.loadtxt": lambda: {"x": np.loadtxt(aligned)[:, 1]}},
        _same,
    )
    body.write_text(json.dumps({"values": table["x"].to_list()}))
    yield Race(
        "read 1e6 values of JSON",
        partial(dynascope.read, body),
        {"json and NumPy": lambda: {"x": np.array(json.loads(body.read_bytes())["values"])}},
        _same,
    )


def _table(times: str, rows: int) -> pl.DataFrame:
    ticks = np.arange(rows)
    columns = {
        "no times": {},
        "numeric times": {"time": ticks / 100},
        "ISO times": {"time": np.datetime64("2024-01-01", "ms") + 15_000 * ticks},
    }[times]
    return pl.DataFrame(columns | {"x": np.random.default_rng(0).normal(size=rows).round(5)})


def _csv(folder: Path, times: str, rows: int) -> Path:
    path = folder / f"{rows}.csv"
    _table(times, rows).write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%S")
    return path


def _same(ours: dynascope.Series, theirs: pl.DataFrame) -> bool:
    return bool(np.allclose(ours.values, np.asarray(theirs["x"]), rtol=1e-14, atol=0))


def _growth(small: Path, large: Path) -> str:
    times = [best_time(partial(dynascope.read, path))[0] for path in (small, large)]
    return f"{times[1] / times[0]:.1f}x"
