from functools import cache

import numpy as np
import pytest
from nolitisea.embedding.false_nearest import kennel_method
from scipy.spatial.distance import cdist
from sklearn.metrics import mutual_info_score

import dynascope
from dynascope import InputError, TooShortError, embedding, recurrence, simulate
from dynascope.embedding import choose_embedding

SETTINGS = {"rossler": {"a": 0.42, "step": 0.2}, "lorenz": {"step": 0.01}, "logistic": {"r": 4}}


@cache
def system(name):
    return simulate(system=name, length=6_000, **SETTINGS.get(name, {})).series.data[0]


def quantised(values, levels):
    return np.round((values - values.min()) / np.ptp(values) * (levels - 1))


@pytest.mark.parametrize("levels", [None, 256])
@pytest.mark.parametrize(
    ("name", "dimension"), [("logistic", 1), ("henon", 2), ("rossler", 3), ("lorenz", 3)]
)
def test_known_dimensions(name, dimension, levels):
    values = quantised(system(name), levels) if levels else system(name)
    found = embedding(values, max_dimension=5)
    assert (found.dimension, found.warnings) == (dimension, [])
    assert choose_embedding(values) == (dimension, found.lag)
    assert recurrence(values).delays == found.delays
    assert embedding(values, uneven=True).dimension == dimension


@pytest.mark.parametrize("period", [24, 25, 100, 100.3, 10 * np.pi])
def test_a_sine_needs_two_dimensions_even_if_it_repeats_exactly(period):
    assert embedding(np.sin(2 * np.pi * np.arange(3_000) / period), max_dimension=4).dimension == 2


def test_noise_is_reported_not_to_unfold():
    found = embedding(np.random.default_rng(0).normal(size=2_000))
    assert found.false_neighbours.min() > 0.1
    assert "noisy" in found.warnings[0]


@pytest.mark.parametrize("metric", ["chebyshev", "euclidean"])
def test_false_neighbours_agree_with_nolitisea(metric):
    values = system("lorenz")[:3_000]
    theirs = kennel_method(values, max_emb=4, delay=17, theiler=9, metric=metric)
    ours = embedding(values, lag=17, max_dimension=4, theiler=10, metric=metric)
    # Chebyshev distances tie along the trajectory, and either neighbour may then be taken.
    tolerance = 1e-3 if metric == "chebyshev" else 0
    np.testing.assert_allclose(
        ours.false_neighbours, [shares["f3"] for shares in theirs.values()], atol=tolerance
    )


def test_false_neighbours_agree_with_nolitisea_on_tied_values(data):
    values = np.load(data / "laser.npy").ravel().astype(float)[:3_000]
    theirs = kennel_method(values, max_emb=4, delay=2, theiler=1, maxnum=100)
    settings = {"lag": 2, "max_dimension": 4}
    ours = embedding(values, **settings, skip_duplicates=True).false_neighbours
    # Of several equally near neighbours, each takes its own.
    np.testing.assert_allclose(ours, [shares["f3"] for shares in theirs.values()], rtol=0.1)
    assert embedding(values, **settings).false_neighbours[0] > ours[0]


@pytest.mark.parametrize("skip_duplicates", [False, True])
@pytest.mark.parametrize("dimension", [1, 2])
def test_equally_near_neighbours_are_taken_without_bias(dimension, skip_duplicates):
    values, lag = quantised(system("rossler")[:2_000], 100), 8
    states = np.lib.stride_tricks.sliding_window_view(values, dimension * lag + 1)[:, ::lag]
    distances, times = cdist(states[:, :-1], states[:, :-1], "chebyshev"), np.arange(len(states))
    distances[(np.abs(times[:, None] - times) < lag) | (skip_duplicates & (distances == 0))] = (
        np.inf
    )
    own, other = np.nonzero(distances == distances.min(axis=1, keepdims=True))
    near, parting = distances[own, other], np.abs(states[own, -1] - states[other, -1])
    false = (parting > 10 * np.maximum(near, 0.5)) | (parting >= 2 * values.std())
    chances = np.bincount(own, false) / np.bincount(own)
    standard_error = np.sqrt(chances @ (1 - chances)) / len(chances)

    found = embedding(values, lag=lag, max_dimension=dimension, skip_duplicates=skip_duplicates)
    assert found.false_neighbours[-1] == pytest.approx(chances.mean(), abs=3 * standard_error)


def test_mutual_information_agrees_with_scikit_learn_around_holes():
    values = quantised(system("rossler"), 16)
    values[::7] = np.nan
    found = embedding(values, max_lag=70, max_dimension=1).mutual_information
    for lag in (0, 1, 9, 64, 70):
        pairs = np.array([values[lag:], values[: len(values) - lag]])
        complete = pairs[:, ~np.isnan(pairs).any(axis=0)].astype(int)
        assert found[lag] == pytest.approx(mutual_info_score(*complete) / np.log(2))


def test_the_first_minimum_of_information_withstands_a_wild_value():
    values = system("lorenz").copy()
    for _ in range(2):
        found = embedding(values, lag_method="mutual_information", max_dimension=1)
        assert (found.lag, found.lag_rule) == (pytest.approx(17, abs=2), "mutual_information")
        values[100] = 1e4


@pytest.mark.parametrize("length", [3_000, 10_000, 30_000])
def test_a_shallow_first_minimum_is_not_passed_over(length):
    values = simulate(system="lorenz", step=0.01, length=length).series
    assert 15 <= embedding(values, lag_method="mutual_information", max_dimension=1).lag <= 21


@pytest.mark.parametrize("length", [1_000, 6_000, 10_000, 30_000])
def test_a_map_has_no_minimum_of_information_and_gets_lag_one(length):
    values = simulate(system="henon", length=length).series
    found = embedding(values, lag_method="mutual_information", max_dimension=3)
    assert found.lag == 1
    assert "no minimum" in found.warnings[0]


def test_uneven_delays_follow_two_time_scales():
    ticks = np.arange(4_000)
    found = embedding(np.sin(ticks / 3.1) + np.sin(ticks / 17.3), uneven=True)
    assert len(set(np.diff(sorted(found.delays)))) > 1
    assert found.false_share <= 0.01


@pytest.mark.parametrize(
    "change",
    [
        {"lag_method": "mutual_information"},
        {"lag": 3},
        {"max_lag": 5},
        {"max_dimension": 2},
        {"uneven": True},
        {"bins": 8},
        {"ratio": 3},
        {"metric": "euclidean"},
        {"theiler": 300},
        {"max_states": 200},
    ],
    ids=str,
)
def test_each_parameter_changes_the_result(change):
    run = lambda **params: embedding(system("rossler")[:1_500], **params).model_dump_json()  # noqa: E731
    assert run(**change) != run()


def test_the_length_that_is_asked_for_suffices():
    with pytest.raises(TooShortError, match="at least 150 samples"):
        embedding(system("rossler")[:149], lag=50)
    assert embedding(system("rossler")[:150], lag=50).dimension == 1


def test_holes_that_leave_no_state_are_refused():
    values = system("rossler").copy()
    values[::2] = np.nan
    with pytest.raises(InputError, match="missing"):
        embedding(values, lag=3)


def test_one_wild_value_leaves_the_dimension_alone():
    values = dynascope.simulate(length=3_000).values
    assert embedding(np.r_[values, 1e30]).dimension == embedding(values).dimension > 1
