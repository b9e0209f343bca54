import io
import tempfile
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from dynascope_client import AmbiguousFileError, ServiceError

VALUES = [0.1 + 0.2, np.nan, -3e-9, 4.0]
TEXT = "x\n0.30000000000000004\nNaN\n-3e-9\n4\n"
HOURS = [datetime(2024, 3, 1) + timedelta(hours=hour) for hour in range(4)]


@pytest.mark.parametrize(
    "data",
    [
        VALUES,
        [np.float64(VALUES[0]), None, -3e-9, np.int8(4)],
        iter(VALUES),
        {"values": np.array(VALUES)},
        np.array(VALUES),
        np.ma.masked_equal(np.nan_to_num(VALUES, nan=9), 9),
        pd.Series(VALUES),
        pd.Series(VALUES, dtype="Float64"),
        pd.DataFrame({0: VALUES, "note": ["a", None, "c", "d"]}),
        pl.Series(VALUES, nan_to_null=True),
        pl.DataFrame({"x": VALUES}).lazy(),
        TEXT.encode(),
        bytearray(TEXT.encode()),
        memoryview(TEXT.encode()),
        io.StringIO(TEXT),
        pd.DataFrame({"read": VALUES}),
    ],
    ids=lambda data: f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}",
)
def test_values_arrive_exactly(client, data):
    np.testing.assert_array_equal(client.upload(data).to_numpy(), VALUES)


@pytest.mark.parametrize(
    ("data", "times"),
    [
        (VALUES, HOURS),
        (np.array(VALUES), np.array(HOURS, "datetime64[ns]")),
        (VALUES, pd.DatetimeIndex(HOURS)),
        (VALUES, pl.Series(HOURS)),
        (pd.Series(VALUES, HOURS), None),
        (pd.Series(VALUES, pd.DatetimeIndex(HOURS).to_period("h")), None),
        (pd.DataFrame({"when": HOURS, "x": VALUES}), None),
        (pl.DataFrame({"when": HOURS, "x": VALUES}), None),
    ],
)
def test_times_arrive(client, data, times):
    series = client.upload(data, times=times)
    assert (series.time.start, series.time.step) == ("2024-03-01T00:00:00", 3_600)
    assert len(series.channels) == 1


def test_a_zone_is_kept_across_a_clock_change(client):
    times = pd.date_range("2024-03-31", periods=6, freq="h", tz="Europe/Berlin")
    series = client.upload(pd.Series(np.arange(6.0) ** 2, times, name="load"))
    assert (series.length, series.time.start) == (6, "2024-03-31T00:00:00+01:00")
    assert series.channels[0].name == "load"


def test_an_index_of_labels_is_not_taken_for_times(client):
    series = client.upload(pd.Series(VALUES, pd.Index(list("abcd"), name="row")))
    assert (series.length, series.time.kind) == (4, "index")


def test_a_file_goes_with_its_name_and_options_and_comes_back(client, tmp_path):
    (path := tmp_path / "pump.csv").write_text("a,b,c\n1,5,7\n2,-99,9\n4,6,8\n")
    series = client.upload(path, column=["b", "c"], missing=-99, step=0.5)
    assert (series.name, series.time.step) == ("pump.csv", 0.5)
    assert [(channel.name, channel.missing) for channel in series.channels] == [("b", 1), ("c", 0)]
    series.save(tmp_path / "back.csv")
    np.testing.assert_array_equal(
        client.upload(tmp_path / "back.csv").to_numpy(), series.to_numpy()
    )


def test_an_ambiguity_says_how_to_settle_it(client):
    file = b"date,x\n01/02/2020,1\n01/03/2020,5\n01/04/2020,2\n"
    with pytest.raises(AmbiguousFileError) as raised:
        client.upload(file)
    assert raised.value.option == "date_order"
    assert {client.upload(file, date_order=way).time.unit for way in raised.value.choices} == {
        "month",
        "s",
    }


def test_infinity_is_not_passed_off_as_a_hole(client):
    with pytest.raises(ServiceError, match=r"(?i)infinit|finite"):
        client.upload([1.0, float("inf"), 2.0])


def test_a_temporary_file_is_a_file(client):
    with tempfile.NamedTemporaryFile() as file:
        file.write(TEXT.encode())
        file.seek(0)
        np.testing.assert_array_equal(client.upload(file).to_numpy(), VALUES)


@pytest.mark.parametrize("data", [pd.DataFrame(np.eye(4)), pl.LazyFrame({"x": VALUES}), b"1234"])
def test_times_are_refused_beside_a_table_or_a_file(client, data):
    with pytest.raises(TypeError, match="time_column"):
        client.upload(data, times=HOURS)


def test_a_mapping_without_values_gets_the_services_reason(client):
    with pytest.raises(ServiceError, match=r"^values: "):
        client.upload({"x": [1, 2, 3]})
