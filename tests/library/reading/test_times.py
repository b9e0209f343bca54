from datetime import UTC
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import dynascope
from dynascope import InputError, Series
from dynascope.reading import AmbiguityError
from tests.library.reading.helpers import moments, reading, series, timed


def labels(found):
    return found.time.labels(range(len(found))).tolist()


def local(start, count, zone="Europe/Berlin", **step):
    times = moments(start, count, **step)
    return [time.replace(tzinfo=UTC).astimezone(ZoneInfo(zone)) for time in times]


def naive(times):
    return [time.replace(tzinfo=None).isoformat() for time in times]


@pytest.mark.parametrize(
    ("times", "start", "step", "unit"),
    [
        (
            ["2024-01-31", "2024-01-31 06:00", "2024-01-31 12:00:00"],
            "2024-01-31T00:00:00",
            21600,
            "s",
        ),
        (["2024-01-31 23:00", "2024-01-31 24:00"], "2024-01-31T23:00:00", 3600, "s"),
        (["2024-01-31 09:00:00", "2024-01-31 09:00:00.25"], "2024-01-31T09:00:00", 0.25, "s"),
        (["2024-01-31 09:00 CET", "2024-01-31 10:00 CET"], "2024-01-31T09:00:00+01:00", 3600, "s"),
        (["Wed 31 Jan 2024", "Thu 1 Feb 2024"], "2024-01-31T00:00:00", 86400, "s"),
        (["01.02.2024", "02.02.2024"], "2024-02-01T00:00:00", 86400, "s"),
        (["24-01-30", "24-01-31", "24-02-01"], "2024-01-30T00:00:00", 86400, "s"),
        (["12/31/68", "1/1/69", "1/2/69"], "1968-12-31T00:00:00", 86400, "s"),
        (["1/31/2024 1 PM", "1/31/2024 2 PM"], "2024-01-31T13:00:00", 3600, "s"),
        (["2024-01-31T13", "2024-01-31T14"], "2024-01-31T13:00:00", 3600, "s"),
        (
            ["31.01.2024 13:00 - 14:00", "31.01.2024 14:00 - 15:00"],
            "2024-01-31T13:00:00",
            3600,
            "s",
        ),
        ([20240131, 20240201], "2024-01-31T00:00:00", 86400, "s"),
        ([2024013123, 2024020100], "2024-01-31T23:00:00", 3600, "s"),
        ([1706659200.5, 1706659201], "2024-01-31T00:00:00.500000+00:00", 0.5, "s"),
        ([1706659200 * 10**9, 1706659201 * 10**9], "2024-01-31T00:00:00+00:00", 1, "s"),
        (["2023-12", "2024-01", "2024-02"], "2023-12-01T00:00:00", 1, "month"),
        (["Dec 2023", "Jan 2024"], "2023-12-01T00:00:00", 1, "month"),
        (["2023Q4", "2024Q1"], "2023-10-01T00:00:00", 3, "month"),
        (["2021-01-01", "2022-01-01", "2023-01-01"], "2021-01-01T00:00:00", 12, "month"),
        (["2024-01-01", "2024-01-29", "2024-02-26"], "2024-01-01T00:00:00", 28 * 86400, "s"),
        (["23:59:58", "23:59:59", "00:00:00"], 86398, 1, "s"),
        ([0.1, 0.2, 0.3, 0.4], 0.1, 0.1, None),
    ],
)
def test_ways_to_write_a_time(times, start, step, unit):
    found = series(timed(times))
    assert (found.time.start, found.time.step, found.time.unit) == (start, step, unit)
    assert found.values.tolist() == list(range(len(times)))


@pytest.mark.parametrize(
    "text",
    [
        "Year,Month,Day,Hour,x\n2024,1,31,23,5\n2024,2,1,0,6\n2024,2,1,1,4\n",
        "Date,Hour,x\n2024-01-31,23,5\n2024-01-31,24,6\n2024-02-01,1,4\n",
        "Date,Time,x\n20240131,2300,5\n20240201,0,6\n20240201,100,4\n",
        "2024 1 31 23 5\n2024 2 1 0 6\n2024 2 1 1 4\n",
        "date,x\n45322.958333333336,5\n45323,6\n45323.041666666664,4\n",
    ],
)
def test_a_time_in_parts_or_day_numbers(text):
    found = series(text)
    assert (found.time.start, found.time.step) == ("2024-01-31T23:00:00", 3600)
    assert found.values.tolist() == [5, 6, 4]


def test_dates_that_read_both_ways_are_asked_about():
    dates = [f"{day:02}/02/2024" for day in range(1, 14)]
    assert series(timed(dates)).time.start == "2024-02-01T00:00:00"
    with pytest.raises(AmbiguityError, match="date_order") as raised:
        series(timed(dates[:12]))
    assert raised.value.choices == ["dmy", "mdy"]
    assert series(timed(dates[:12]), date_order="dmy").time.step == 86400
    assert series(timed(dates[:12]), date_order="mdy").time.unit == "month"


def test_options_say_what_numbers_mean():
    assert series(timed([0, 60]), time_unit="unix_s").time.at(1) == "1970-01-01T00:01:00+00:00"
    assert series(timed([0, 60]), time_unit="kyr").time.unit == "kyr"
    assert series("5\n6\n", step=0.2).time.at(3) == 0.6
    ages = series(timed([0, 5, 10]), time_direction="past")
    assert (ages.values.tolist(), labels(ages)) == ([2, 1, 0], [10, 5, 0])


def test_ages_are_known_by_their_name():
    assert series(timed([0, 5, 10], header="Age (ka BP),x")).time.direction == "past"
    with pytest.raises(AmbiguityError, match="time_direction"):
        series(timed([0, 5, 10], header="age,x"))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("jitter", "lost"), [(0.02, 0), (0.3, 0), (0.1, 0.3), (0, 0.5)])
def test_jitter_is_undone_and_gaps_become_holes(seed, jitter, lost):
    rng = np.random.default_rng(seed)
    slots = np.flatnonzero(np.r_[True, rng.random(400) >= lost])
    times = 1_700_000_040 + 60 * (slots + rng.uniform(-jitter, jitter, len(slots)))
    found = series(timed(times.round(3), slots))
    assert (found.time.step, found.time.start) == (60, "2023-11-14T22:14:00+00:00")
    np.testing.assert_array_equal(found.values[slots], slots)
    assert len(found) == slots[-1] + 1


def test_rounded_times_give_the_rate_that_was_meant():
    assert series(timed((np.arange(2_000) / 256).round(3))).time.step == 1 / 256


def test_a_logger_may_restart_out_of_phase():
    found = series(timed([*range(0, 3000, 60), *range(3325, 6000, 60)]))
    assert (found.time.step, found.missing) == (60, (5,))


@pytest.mark.parametrize("frequency", ["MS", "ME", "QE", "B", "YS", "W"])
def test_calendar_steps_are_regular(frequency):
    dates = pd.date_range("2020-01-01", periods=40, freq=frequency)
    found = series(timed(dates.delete(7).date))
    assert labels(found) == [date.isoformat() for date in dates]
    assert np.flatnonzero(np.isnan(found.values)).tolist() == [7]
    assert labels(found.slice(1, 40)) == labels(found)[1:]


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Chicago", "Australia/Sydney"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_year_of_clock_changes_is_consecutive(zone, order):
    times = naive(local("2023-01-01", 8_760, zone, hours=1))
    found = series(timed(times[::order], range(8_760)[::order]))
    assert found.values.tolist() == list(range(8_760))
    assert labels(found) == times
    stored = Series.from_bytes(found.to_bytes()).time
    assert stored.sliced(3_000, 7).labels(range(800)).tolist() == times[3_000::7][:800]


@pytest.mark.parametrize("start", ["2023-03-25T20:00", "2023-10-28T20:00"])
def test_one_clock_change_in_any_form(start):
    times = local(start, 40, minutes=15)
    stamps = [time.isoformat() for time in times]
    assert labels(series(timed(naive(times), [1] * 40))) == naive(times)
    assert labels(series(timed(stamps))) == stamps
    assert labels(series(timed(naive(times)), timezone="Europe/Berlin")) == stamps
    assert labels(series(timed([t.timestamp() for t in times]), timezone="Europe/Berlin")) == stamps


def test_stamps_at_the_end_of_their_hour_change_an_hour_later():
    begins = local("2023-11-04", 60, "America/New_York", hours=1)
    ends = [(time.replace(tzinfo=None) + pd.Timedelta(hours=1)).isoformat() for time in begins]
    assert labels(series(timed(ends))) == ends


def test_daily_samples_keep_their_time_of_day():
    stamps = [t.isoformat() for t in pd.date_range("2023-03-20", periods=20, tz="Europe/Berlin")]
    found = series(timed(stamps))
    assert (found.time.step, labels(found)) == (86400, stamps)


def test_a_lost_hour_on_another_day_is_a_hole():
    times = moments("2023-03-18", 48, hours=1)
    assert series(timed(times[:26] + times[27:])).missing == (1,)


def test_a_zone_must_exist_and_fit():
    times = moments("2023-03-26", 9, hours=1)
    with pytest.raises(InputError, match="never happened"):
        series(timed(times), timezone="Europe/Berlin")
    with pytest.raises(InputError, match="not known"):
        series(timed(times), timezone="Mars/Olympus")


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("first", [0, 1, 2, 5]), ("last", [0, 3, 4, 5]), ("mean", [0, 2, 3, 5]), ("keep", range(6))],
)
def test_conflicting_values_follow_the_rule(rule, expected):
    times = [0, 10, 20, 10, 20, 30]
    with pytest.raises(AmbiguityError, match="duplicates"):
        series(timed(times))
    found = series(timed(times), duplicates=rule)
    assert found.values.tolist() == list(expected)
    assert labels(found) == (times if rule == "keep" else [0, 10, 20, 30])


@pytest.mark.parametrize(
    "times",
    [
        np.random.default_rng(0).exponential(30, 300).cumsum().round() + np.arange(300),
        np.r_[0:200:1, 200:1000:5],
        np.r_[0:100:1, 100:600:2.5],
        [0, 1, 2.5, 7.2],
        [0, 24, 48, 59, 72],
    ],
)
def test_irregular_times_are_asked_about(times):
    with pytest.raises(AmbiguityError, match="too irregular") as raised:
        series(timed(times, times))
    step = float(raised.value.also["step"])
    assert step >= np.median(np.diff(times))
    found = series(timed(times, times), resample="linear", step=step)
    present = np.flatnonzero(~np.isnan(found.values))
    assert len(present) >= 0.4 * len(found)
    np.testing.assert_allclose(found.values[present], found.time.times(present))


def test_resampling_never_bridges_a_long_gap():
    times = np.r_[0:40:2, 100:140:2]
    found = reading(timed(times, times), resample="linear", step=1)
    assert np.flatnonzero(np.isnan(found.series.values)).tolist() == list(range(39, 100))
    assert found.read_as["interpolated"] == pytest.approx(38 / 78, abs=1e-4)
    assert "finer" in found.warnings[-1]
    means = series(timed(times, times), resample="mean", step=20)
    np.testing.assert_array_equal(means.values, [9, 29, np.nan, np.nan, np.nan, 109, 129])


def test_events_are_counted_per_step():
    counted = dynascope.events([0.35, 0.1, 0.3, 0.7], step=0.1)
    assert (counted.kind, counted.time.start) == ("events", 0.1)
    assert counted.values.tolist() == [1, 0, 2, 0, 0, 0, 1]
    stamps = ["2024-01-01 00:00:10", "2024-01-01 00:02:00", "2024-01-01 00:02:59"]
    for found in (
        series("\n".join(stamps), kind="events", step=60),
        dynascope.events(pd.to_datetime(stamps), 60),
        dynascope.events(np.array(stamps, "M8[s]"), 60),
    ):
        assert (found.values.tolist(), found.time.start) == ([1, 0, 2], "2024-01-01T00:00:00")
    with pytest.raises(AmbiguityError, match="step"):
        series("1\n5\n", kind="events")


@pytest.mark.parametrize(
    ("clocks", "step"), [(["10.15.30", "10.15.45"], 15), (["10.00", "10.15", "10.30"], 900)]
)
def test_times_of_day_written_with_points(clocks, step):
    rows = [f"13.01.2024,{clock}" for clock in clocks]
    assert series(timed(rows, header="Date,Time,x")).time.step == step


def test_times_in_an_unknown_form_are_not_passed_over():
    text = timed(["13 Mär 2024", "14 Mär 2024", "15 Mär 2024"])
    with pytest.raises(InputError, match="no known form"):
        series(text)
    assert series(text, time_column="none").values.tolist() == [0, 1, 2]
