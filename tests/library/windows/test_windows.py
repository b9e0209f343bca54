import io
import json

import numpy as np
import polars as pl
import pytest

import dynascope
from dynascope import InputError, TooLargeError, TooShortError, ordinal_network, simulate, windowed
from dynascope.catalogue import CATALOGUE
from dynascope.examples import example_series
from dynascope.plots.sweep import local_maxima
from dynascope.plots.traces import thin
from dynascope.windows import Tracks, Window, check_windows, windows_cost

CHAOS = simulate(length=4_000).values


def test_each_window_is_analysed_with_the_whole_series_settings():
    found = windowed(ordinal_network, CHAOS, {"size": 1_000, "step": 700})
    assert found.params == ordinal_network(CHAOS).params
    assert found.starts.tolist() == [0, 700, 1_400, 2_100, 2_800]
    for index, start in enumerate(found.starts):
        alone = ordinal_network(CHAOS[start : start + 1_000], **found.params)
        assert all(track[index] == getattr(alone, name) for name, track in found.tracks.items())


def test_threads_change_nothing_and_progress_rises():
    results, shares = [], []
    for threads in (3, 1):
        shares.clear()
        with dynascope.execution(threads=threads, progress=shares.append):
            results.append(windowed(ordinal_network, CHAOS, {"size": 300, "step": 9}))
        assert shares == sorted(shares)
        assert shares[-1] == 1
    assert results[0].to_bytes() == results[1].to_bytes()


def test_a_window_that_cannot_be_analysed_is_null_and_counted():
    values = CHAOS.copy()
    values[500:1_500], values[2_000:2_500] = np.nan, 1
    found = windowed(ordinal_network, values, {"size": 500, "step": 500}, dimension=4, lag=8)
    nodes = json.loads(found.model_dump_json())["tracks"]["nodes"]
    assert [index for index, count in enumerate(nodes) if count is None] == [1, 2, 4]
    assert [warning[:36] for warning in found.warnings] == [
        "2 of 8 windows could not be analysed",
        "1 of 8 windows could not be analysed",
    ]
    assert pl.read_csv(found.files()["tracks.csv"]())["nodes"].to_list() == nodes


def test_automatic_settings_too_long_for_a_window_are_chosen_again():
    found = windowed(ordinal_network, CHAOS, 40)
    assert "do not fit a window" in found.warnings[0]
    assert not np.isnan(found.tracks["nodes"]).any()


@pytest.mark.parametrize(
    ("values", "window", "error", "cause"),
    [
        (CHAOS, 5_000, TooShortError, "at least 5,000 samples"),
        (CHAOS, 20, TooShortError, "window.size.*at least 65 samples"),
        (CHAOS, {"size": 100, "step": 0}, InputError, "window.step"),
        (np.ones(500), 100, InputError, "constant"),
        (np.arange(2e6), {"size": 100, "step": 1}, TooLargeError, "window.step to 2"),
        ([1, 2, 3, None] * 99, 100, InputError, "No window could be analysed.*holes"),
    ],
)
def test_refusals_name_the_cause(values, window, error, cause):
    with pytest.raises(error, match=cause):
        windowed(ordinal_network, values, window, dimension=8, lag=9)


def test_an_analysis_with_nothing_to_follow_is_refused():
    with pytest.raises(InputError, match="no measures to follow"):
        check_windows(simulate, example_series(), {}, Window(size=100))


@pytest.mark.parametrize("name", [name for name, a in CATALOGUE.items() if a.declared.tracks])
def test_every_analysis_with_tracks_runs_in_windows(name):
    analysis, window = CATALOGUE[name], Window(size=1_000, step=500)
    found = windowed(analysis, example_series(), window)
    assert list(found.tracks) == list(analysis.declared.tracks)
    assert not any("could not be analysed" in warning for warning in found.warnings)
    assert windows_cost(analysis, example_series(), analysis.validate({}), window).seconds > 0
    assert Tracks.from_bytes(found.to_bytes()).model_dump_json() == found.model_dump_json()


@pytest.mark.parametrize("window", [4_000, 500])
def test_a_stored_result_makes_its_artifacts(window):
    found = Tracks.from_bytes(windowed(ordinal_network, CHAOS, window).to_bytes())
    assert all(found.artifacts()[name]() for name in ("bifurcation.png", "tracks.csv"))


def test_a_spectrogram_shows_a_change_of_period():
    values = np.concatenate(
        [simulate("sine", period=p, length=900, noise=0.1).values for p in (24, 37)]
    )
    values[:300] = np.nan
    found = windowed(dynascope.spike_spectrum, values, {"size": 300, "step": 300}, step=0.5)
    found = Tracks.from_bytes(found.to_bytes())
    rows = np.load(io.BytesIO(found.artifacts()["spectrogram.npy"]()))
    assert np.isnan(rows[0]).all()
    assert found.periods_time[rows[1:].argmax(axis=1)].tolist() == [12, 12, 18.5, 18.5, 18.5]
    assert found.weights == pytest.approx(rows[1:].mean(axis=0))
    assert "18.5 time units, 12 time units" in found.summary()[1]
    assert found.artifacts()["spectrogram.png"]()


def test_maxima_are_found_between_the_samples():
    maxima = local_maxima(simulate("sine", period=17.3).values, most=100)
    assert maxima.values == pytest.approx(np.ones(100), abs=1e-3)


def test_a_thinned_series_keeps_its_extremes_and_long_holes():
    values = simulate("ar1", length=100_003).values
    values[[5, *range(40_000, 41_000)]], values[-1] = np.nan, 99
    trace = thin(values, buckets=500)
    assert len(trace.values) <= 1_002
    assert (np.nanmin(trace.values), np.nanmax(trace.values)) == (np.nanmin(values), 99)
    assert (np.diff(trace.indices) >= 0).all()
    holes = trace.indices[np.isnan(trace.values)]
    assert 40_000 <= holes.min() < holes.max() < 41_000


def test_the_mean_spectrum_of_noise_has_no_peaks():
    found = windowed(dynascope.spike_spectrum, simulate("ar1", phi=0, length=6_000).values, 600)
    assert found.peaks == []
    assert "no period" in found.summary()[1]
