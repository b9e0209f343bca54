"""Each new measure against a slow, obvious version and a peer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter, welch

from dynascope.features.sample_entropy import multiscale_entropy, sample_entropy
from dynascope.features.scaling import (
    curve_lengths,
    detrended_fluctuation,
    fluctuations,
    higuchi_dimension,
)
from dynascope.features.spectral import welch_spectrum

NOISE = np.random.default_rng(0).normal(size=1_500)
RED = lfilter([1], [1, -0.9], NOISE)
GAPPY = np.where(np.random.default_rng(1).random(len(RED)) < 0.1, np.nan, RED)


@pytest.mark.parametrize("values", [NOISE, RED, NOISE.cumsum() + 1e6])
def test_the_measures_are_those_of_antropy(antropy, values):
    assert sample_entropy(values) == pytest.approx(antropy.sample_entropy(values))
    assert detrended_fluctuation(values) == pytest.approx(antropy.detrended_fluctuation(values))
    assert higuchi_dimension(values) == pytest.approx(antropy.higuchi_fd(values))


def test_every_scale_keeps_the_tolerance_of_the_whole_series(antropy):
    coarse = [RED.reshape(-1, size).mean(axis=1) for size in (1, 3, 5)]
    expected = [antropy.sample_entropy(means, tolerance=0.2 * RED.std()) for means in coarse]
    assert multiscale_entropy(RED, (1, 3, 5)) == pytest.approx(expected)


@given(st.lists(st.sampled_from([0.0, 1.0, 2.0, 3.5, np.nan]), min_size=3, max_size=60))
def test_sample_entropy_counts_all_pairs_with_ties_and_holes(values):
    runs = sliding_window_view(np.array(values), 3)
    runs = runs[~np.isnan(runs).any(axis=1)]
    near = np.abs(runs[:, np.newaxis] - runs) <= 1
    shorter, longer = (np.triu(near[..., :length].all(axis=2), 1).sum() for length in (2, 3))
    expected = np.log(shorter / longer) if longer else np.nan
    assert sample_entropy(values, 1) == pytest.approx(expected, nan_ok=True)


def test_a_sample_of_the_templates_gives_nearly_the_same_entropy():
    values = np.random.default_rng(2).normal(size=60_000)
    sampled = sample_entropy(values, most_templates=30_000)
    assert sampled == pytest.approx(sample_entropy(values), abs=0.01)


def test_fluctuations_are_about_a_line_in_each_box_with_holes_cut_out():
    present = GAPPY[~np.isnan(GAPPY)]
    walk, curve = np.cumsum(present - present.mean()), fluctuations(GAPPY)
    for size, found in zip(curve.scales, curve.values, strict=True):
        boxes = walk[: len(walk) // size * size].reshape(-1, size)
        squares = np.polyfit(np.arange(size), boxes.T, 1, full=True)[1]
        assert found == pytest.approx(np.sqrt(squares.sum() / boxes.size))


def test_curve_lengths_leave_out_steps_that_touch_a_hole():
    curve = curve_lengths(GAPPY)
    for step, found in zip(curve.scales, curve.values, strict=True):
        means = [np.nanmean(np.abs(np.diff(GAPPY[start::step]))) for start in range(step)]
        assert found == pytest.approx(np.mean(means) * (len(GAPPY) - 1) / step**2)


def test_the_spectrum_is_that_of_scipy():
    frequencies, power = (each[1:] for each in welch(RED, nperseg=256))
    found = welch_spectrum(RED)
    np.testing.assert_allclose([found.scales, found.values], [frequencies, power / power.sum()])
