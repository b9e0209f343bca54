"""Writes a known series in a random combination of the forms that people save."""

import csv
import gzip
import io
from dataclasses import dataclass
from datetime import UTC

import numpy as np

from tests.library.reading.helpers import moments

TIME_FORMS = [
    ["%Y-%m-%dT%H:%M:%S"],
    ["%Y-%m-%d %H:%M:%S.%f"],
    ["%Y-%m-%dT%H:%M:%SZ"],
    ["%Y-%m-%d %H:%M:%S+05:30"],
    ["%Y/%m/%d %H:%M"],
    ["%d.%m.%Y %H:%M"],
    ["%d/%m/%Y %H:%M:%S"],
    ["%m/%d/%Y %I:%M:%S %p"],
    ["%m/%d/%y %I:%M %p"],
    ["%d %b %Y %H:%M"],
    ["%d-%b-%y %H:%M:%S"],
    ["%B %d, %Y %I:%M %p"],
    ["%Y%m%d%H%M%S"],
    ["%Y%m%dT%H%M%S"],
    ["%Y-%m-%d", "%H:%M:%S"],
    ["%d/%m/%Y", "%H.%M.%S"],
    ["%m/%d/%Y", "%I:%M %p"],
    ["%Y%m%d", "%H:%M"],
    ["unix"],
    ["unix_ms"],
    [],
]
MISSING = ["", "NaN", "nan", "NA", "N/A", "null", "-", "#N/A", "***", "None", "?"]


@dataclass
class Saved:
    content: bytes
    values: np.ndarray
    start: str | None
    step: float


def saved(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    length, width = int(rng.integers(30, 70)), pick(1, 1, 2, 3)
    values = (rng.normal(size=(length, width)) * pick(1, 50, 30_000)).round(2)
    values[2:-2][rng.random((length - 4, width)) < pick(0, 0.1)] = np.nan
    minutes = pick(15, 60, 360)
    times = moments("2024-01-13T22:00", length, minutes=minutes)
    delimiter, forms, decimal = pick(",", ";", "\t", " "), pick(*TIME_FORMS), pick(".", ",")
    has_header = pick(True, True, False) or (not forms and width == 1 and decimal == ",")
    style = pick("{:.2f}", "{:.2f}", "{:,.2f}", "{:.9E}", "fortran")
    if not forms and width == 1 and not has_header and style == "{:,.2f}":
        style = "{:.2f}"
    missing = pick(*MISSING) or ("" if forms and delimiter != " " else "NaN")

    def number(value):
        text = f"{value:.9E}".replace("E", "D") if style == "fortran" else style.format(value)
        text = text.translate(str.maketrans(".,", ",.")) if decimal == "," else text
        return missing if np.isnan(value) else text

    rows = [
        [_stamp(time, form) for form in forms] + [number(value) for value in row]
        for time, row in zip(times, values, strict=True)
    ]
    if forms:
        rows = pick(rows, rows, rows[::-1], [rows[i] for i in rng.permutation(length)])
        if pick(False, False, True):
            rows.insert(5, rows[5])
    if pick(False, True):
        rows.insert(int(rng.integers(1, length)), [])
    if has_header:
        names = [[], ["Timestamp"], ["Date", "Time"]][len(forms)] + ["Größe", "b", "c"][:width]
        rows.insert(0, [pick(str, str.lower)(name) for name in names])
    if delimiter != " " and pick(False, False, True):
        rows = [[*row, ""] if row else row for row in rows]

    text = io.StringIO()
    text.write(pick("", "", "# logged by unit 7\n# see notes, page 2\n", "Station report\n\n"))
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
    text.write(pick("", "", "\nEnd of report\n", "\n\n"))
    content = text.getvalue().replace("\n", pick("\n", "\r\n", "\r"))
    data = content.encode(pick("utf-8", "utf-8-sig", "utf-16", "latin-1"))
    return Saved(
        pick(bytes, bytes, gzip.compress)(data),
        values.T,
        times[0].isoformat() if forms else None,
        60.0 * minutes if forms else 1.0,
    )


def _stamp(time, form):
    seconds = int(time.replace(tzinfo=UTC).timestamp())
    return {"unix": seconds, "unix_ms": 1000 * seconds}.get(form) or time.strftime(form)
