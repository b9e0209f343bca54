"""The period detector, over many draws of each kind of series."""

from dataclasses import replace

import numba
import numpy as np
import pytest

from benchmarks import known_cycles as cycles
from dynascope import spike_spectrum, transform
from dynascope.series import as_series
from dynascope.signal.periods import cfar, detect_periods, folding
from dynascope.signal.periods.spectrum import Spectrum
from dynascope.time_axis import TimeAxis


def detect(values):
    return detect_periods(as_series(values))


def periods(values):
    return [found.period for found in detect(values).ranked]


def draws(count):
    return map(np.random.default_rng, range(count))


def test_a_faint_cycle_is_found_for_every_caller():
    for g in draws(10):
        values = 0.3 * cycles.sine(2_000, 24, g) + g.normal(size=2_000)
        assert (periods(values), detect(values).season) == ([24], 24)
        assert spike_spectrum(values).fundamental_period == 24
        assert "season of 24 samples" in transform(values, "deseasonalize").notes[0]


@pytest.mark.parametrize(("period", "length"), [(12, 36), (7, 21), (4, 16), (24, 72), (12, 41)])
@pytest.mark.parametrize("make", [cycles.sine, cycles.pattern])
def test_three_or_four_cycles_on_a_trend_give_their_season(make, period, length):
    seasons = [
        detect(make(length, period, g) + 0.1 * np.arange(length) + g.normal(0, 0.1, length)).season
        for g in draws(40)
    ]
    assert seasons.count(period) >= 36


@pytest.mark.parametrize("name", cycles.APERIODIC)
def test_what_does_not_repeat_seldom_gets_a_period(name):
    make = cycles.APERIODIC[name]
    false = [bool(detect(make(n, g)).periods) for n in (30, 200, 2_000) for g in draws(40)]
    assert np.mean(false) <= 0.05


def test_slow_tones_that_lie_close_are_told_apart():
    for g in draws(40):
        found = periods(sum(cycles.sine(1_200, period, g) for period in (405, 124, 95)))
        assert sorted(found)[:2] == pytest.approx([95, 124], rel=0.02)
        assert sorted(found)[2:] in ([], pytest.approx([405], rel=0.03))


def test_a_slight_subharmonic_follows_its_cycle_and_sets_the_season():
    for g in draws(20):
        values = cycles.sine(2_000, 50, g) + 0.15 * cycles.sine(2_000, 100, g)
        found = detect(g.normal(values, 0.05))
        assert ([each.period for each in found.ranked], found.season) == ([50, 100], 100)


def test_impacts_are_found_in_the_envelope_and_give_no_season():
    for g in draws(20):
        period = g.uniform(50, 150)
        found = detect(g.normal(cycles.impacts(12_000, period, g), 0.1))
        assert any(
            each.in_envelope and each.period == pytest.approx(period, rel=0.002)
            for each in found.ranked[:2]
        )
        assert found.season != pytest.approx(period, rel=0.01)


def test_a_fault_is_found_in_any_part_of_a_bearing_record(data):
    records = np.load(data / "scored" / "bearings.npz")
    for name in ("IR014_0", "OR021@3_0", "OR021@12_0"):
        fault = pytest.approx(records[f"{name}/rate"] / records[f"{name}/fault"], rel=0.02)
        assert all(fault in periods(part)[:3] for part in np.split(records[f"{name}/values"], 2))


def test_a_heartbeat_has_its_mean_period_and_no_season():
    for g in draws(20):
        found = detect(g.normal(cycles.heartbeat(30_000, 100, g), 0.05))
        assert found.ranked[0].period == pytest.approx(100, rel=0.03)
        assert (found.ranked[0].steady, found.season) == (False, None)


def test_loud_artefacts_do_not_drown_a_pulse():
    for g in draws(10):
        values = g.normal(cycles.heartbeat(15_000, 100, g), 0.02)
        values[2_000:3_500] += 1.5 * g.normal(size=1_500).cumsum() * np.hanning(1_500)
        assert periods(values)[0] == pytest.approx(100, rel=0.03)


def test_rare_spikes_repeat_beside_a_cycle():
    for g in draws(10):
        values = cycles.sine(3_000, 37, g) + 40 * cycles.spikes(3_000, 288, g)
        assert sorted(periods(g.normal(values, 0.3))) == pytest.approx([37, 288], rel=0.002)


def test_missing_weekends_invent_no_week():
    hours = np.arange(24 * 70)
    for g in draws(10):
        values = g.normal(np.exp(cycles.sine(len(hours), 24, g)), 0.2)
        assert periods(np.where(hours % 168 < 120, values, np.nan)) == [24]


def test_the_season_of_two_short_periods_is_their_common_multiple():
    g = np.random.default_rng(0)
    assert detect(g.normal(cycles.sine(240, 4, g) + cycles.sine(240, 6, g), 0.5)).season == 12


def test_a_period_that_cannot_be_told_from_a_day_is_a_day():
    g = np.random.default_rng(0)
    series = as_series(g.normal(cycles.sine(10_000, 1_450, g), 0.1))
    minutes = TimeAxis(kind="clock", start="2024-01-01T00:00:00", step=60, unit="s")
    assert detect_periods(series).season == pytest.approx(1_450, abs=5)
    assert detect_periods(replace(series, time=minutes)).season == 1_440


@pytest.mark.parametrize(
    "change",
    [
        lambda x: 1e9 - 1e-3 * x,
        lambda x: 1e-80 * x,
        lambda x: x[::-1],
        lambda x: np.where(np.arange(len(x)) == len(x) // 3, 1e12, x),
    ],
    ids=["shifted", "scaled", "reversed", "one outlier"],
)
@pytest.mark.parametrize("make", [cycles.sine, cycles.spikes, cycles.impacts, cycles.heartbeat])
def test_a_clear_period_withstands(change, make):
    for g in draws(8):
        values = g.normal(make(6_000, g.uniform(40, 120), g), 0.05)
        assert periods(change(values))[0] == pytest.approx(periods(values)[0], rel=0.01)


@pytest.mark.parametrize("length", [1, 2, 8, 9, 10, 13, 64])
def test_any_short_or_degenerate_series_gets_an_answer(length):
    ticks = np.arange(length)
    for values in (ticks * 0, ticks, ticks**2, ticks == 0, np.where(ticks > 1, np.nan, ticks)):
        assert detect(values).periods == []


def test_the_band_means_are_those_of_the_mirrored_periodogram():
    power = np.random.default_rng(0).exponential(size=30)
    sums, mirrored = cfar._tail_sums(power), np.r_[power, power[::-1]]
    mean = numba.njit(cfar._mean)
    for start, stop in [(0, 30), (4, 9), (25, 41), (33, 50)]:
        assert mean(sums, start, stop) == pytest.approx(mirrored[start:stop].mean())


def test_the_best_harmonic_sum_is_that_of_a_plain_search():
    scores = np.random.default_rng(0).normal(size=400)
    harmonic_sum = numba.njit(folding._harmonic_sum)
    for base in (5.4, 11.07, 33.3):
        heights = np.interp(base * np.arange(1, 12), np.arange(400), scores).cumsum()
        z_scores = np.maximum(heights, 0) / np.sqrt(np.arange(1, 12))
        count, square = harmonic_sum(scores, base, 11)
        assert (count, square) == pytest.approx((z_scores.argmax() + 1, z_scores.max() ** 2))


def test_regularity_is_the_correlation_of_successive_cycles():
    g = np.random.default_rng(0)
    values = g.normal(cycles.sine(20_000, 10, g), 0.7)
    expected = np.corrcoef(values[10:], values[:-10])[0, 1]
    regularity, _ = Spectrum(values[np.newaxis]).regularity(2_000, 0.0, np.empty(0))
    assert regularity == pytest.approx(expected, abs=0.04)
