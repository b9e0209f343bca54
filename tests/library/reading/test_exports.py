"""Small files in the manner of well-known loggers, portals, instruments and dashboards."""

import json

import numpy as np
import pandas as pd
import pytest

from dynascope import InputError
from dynascope.reading import AmbiguityError
from tests.library.reading.helpers import reading, series, timed

VALUES = (20 + np.random.default_rng(0).normal(size=30)).round(2).tolist()
DAY = 86_400


def export(header, row, frequency="h"):
    """A file from 2024 on. `row` is a format of the time `t`, value `v` and count `i`."""
    times = pd.date_range("2024-01-01", periods=len(VALUES), freq=frequency)
    rows = [
        row.format(t=time, v=value, i=index, n=index + 1, s=index * 2e-9)
        for index, (time, value) in enumerate(zip(times, VALUES, strict=True))
    ]
    return "\n".join([header, *rows]) + "\n"


@pytest.mark.parametrize(
    ("header", "row", "frequency", "step"),
    [
        ("when,x", "{t:%a %b %e %H:%M:%S %Y},{v}", "D", DAY),
        ("when,x", "{t:%a %b %d %Y %H:%M:%S} GMT+0100 (Central European Time),{v}", "h", 3600),
        ("@timestamp,x", '"{t:%b %d, %Y @ %H:%M:%S}.000",{v}', "h", 3600),
        ("day,x", "{t.day}th {t:%B %Y},{v}", "D", DAY),
        ("日期,x", "{t:%Y年%m月%d日},{v}", "D", DAY),
        ("week,x", "{t:%G-W%V},{v}", "W-MON", 7 * DAY),
        ("period,x", "Q{t.quarter} {t.year},{v}", "QS", 3),
        ("Year,Quarter,x", "{t.year},Q{t.quarter},{v}", "QS", 3),
        ("Year,Month,x", "{t:%Y,%B},{v}", "MS", 1),
        (",x", "{t:%Y%m},{v}", "MS", 1),
        ("period,x", "{t:%Y%m},{v}", "MS", 1),
        ("date,x", "{t:%Y.%m},{v}", "MS", 1),
        ("Year,Month,Day,Time,x", "{t:%Y,%m,%d,%H:%M},{v}", "6h", 21_600),
        ("Date,Hour,Minute,x", "{t:%Y-%m-%d,%H,%M},{v}", "15min", 900),
        ("YEAR,DOY,x", "{t:%Y,%j},{v}", "20D", 20 * DAY),
        ("Year,DOY,Hour,x", "{t:%Y,%j,%H%M},{v}", "90min", 5400),
        ("Year,Month,Day,Hour,Min,Sec,x", "{t:%Y,%m,%d,%H,%M,%S},{v}", "10min", 600),
        ("#YY  MM DD hh mm x\n#yr  mo dy hr mn m/s", "{t:%Y %m %d %H %M} {v}", "10min", 600),
        ("# YYYYMMDD,   HH,    x\n#", "{t:%Y%m%d},   {t.hour},  {v}", "h", 3600),
        ("updated,stamp,x", "{t:%Y-%m-%d},{t},{v}", "6h", 21_600),
        ("date\tx", "{n}\t{t:%Y-%m-%d}\t{v}", "D", DAY),
        ('sep=,\n"Time","x"', "{t},{v} °C", "min", 60),
    ],
)
def test_exports_with_dates(header, row, frequency, step):
    text = export(header, row, frequency)
    found = series(text)
    assert (found.channels, found.values.tolist()) == (("x",), VALUES)
    assert (found.time.start[:19], found.time.step) == ("2024-01-01T00:00:00", step)


@pytest.mark.parametrize(
    ("header", "row", "step", "unit"),
    [
        ("x-axis,1\nsecond,Volt", "{s:+.6E},{v}", 2e-9, "s"),
        ("Source,CH1\nSecond,Volt", "{s:.5e},{v}", 2e-9, "s"),
        ("Time,Channel A\n(ms),(V)\n", "{i}.5,{v}", 1, "ms"),
        ("X_Value\tVoltage\tComment", "{s:.9f}\t{v}", 2e-9, None),
        (",x", "{s},{v}", 2e-9, None),
        (",x", "0 days 00:00:{i:02},{v}", 1, "s"),
        ("x", "{v} kW", 1, None),
    ],
)
def test_exports_without_dates(header, row, step, unit):
    found = series(export(header, row))
    assert (found.values.tolist(), found.time.step, found.time.unit) == (VALUES, step, unit)


@pytest.mark.parametrize("time", ["{t.day}. März 2024", "{t:%b %d %H:%M:%S}", "{t:%b %d}"])
def test_unknown_dates_are_asked_about_under_any_name(time):
    text = export("when;x", time + ";{v}", "D")
    with pytest.raises(AmbiguityError, match="no known form"):
        series(text)
    assert series(text, time_column="none").values.tolist() == VALUES


@pytest.mark.parametrize("delimiter", ["\t", " "])
def test_names_skip_the_row_names_of_r(delimiter):
    found = series(export('"a","b"', '"{n}",{v},-{v}').replace(",", delimiter))
    assert (found.channels, found.data[0].tolist()) == (("a", "b"), VALUES)


def test_unix_times_beat_dates_that_repeat():
    rows = [f"2024-01-01,{1_704_067_200 + 60 * minute}" for minute in range(9)]
    found = series(timed(rows, header="date,timestamp,x"))
    assert (found.channels, found.time.step) == (("x",), 60)


def test_quantities_can_name_columns():
    assert series(export("0.5 m,1.5 m", "{v},{v}")).channels == ("0.5 m", "1.5 m")


def test_a_unit_must_be_the_same_throughout():
    found = reading(timed(range(3), ["980 ms", "", "990.5 ms"]))
    np.testing.assert_array_equal(found.series.values, [980, np.nan, 990.5])
    assert found.read_as["units"] == {"x": "ms"}
    for odd in ("1.2 s", "1.2"):
        with pytest.raises(InputError, match=f"'{odd}' in row 3"):
            series(timed(range(3), ["980 ms", odd, "990 ms"]))
    with pytest.raises(InputError, match="'2 ms' in row 3"):
        series(timed(range(3), [1, "2 ms", 3]))


def test_numbered_stores_are_series():
    rows = [f"2024-01-0{day},{store},{day * store}\n" for store in (1, 2) for day in (1, 2, 3)]
    assert series("date,store,sales\n" + "".join(rows)).data.tolist() == [[1, 2, 3], [2, 4, 6]]


def test_json_keyed_by_time_or_wrapped_by_influxql():
    column = pd.Series(VALUES, pd.date_range("2024-01-01", periods=30, freq="h"), name="x")
    rows = [[time.isoformat(), value] for time, value in column.items()]
    result = {"statement_id": 0, "series": [{"columns": ["time", "x"], "values": rows}]}
    for text in (
        column.to_json(date_format="iso"),
        column.to_frame().to_json(orient="index", date_format="iso"),
        json.dumps({"results": [result]}),
    ):
        found = series(text)
        assert (found.values.tolist(), found.time.step) == (VALUES, 3600)


@pytest.mark.parametrize("name", ["°C", "€", "\u2212", "m³/h", "δ18O"])
def test_utf8_is_never_taken_for_a_code_page(name):
    assert series(f"t;x {name}\n0;1,5\n1;2,5\n").channels == (f"x {name}",)
