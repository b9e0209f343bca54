"""The matrix-free solvers beside dense ones."""

import numpy as np
import pytest
import scipy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import ElasticNet

import dynascope
from dynascope.spectrum.combs import Combs, best_matches, pearson
from dynascope.spectrum.lasso import LogisticLoss, SquaredLoss, lasso
from dynascope.spectrum.least_squares import load_by_teeth, refitted, stls

from .naive import all_combs, comb_matrix, cosine, pooled, spiky_signal, standardised


def spread_over(periods, phases, combs):
    """The loadings of `combs`, at their places among all combs."""
    found = dict(zip(zip(*combs[:2], strict=True), combs.loadings, strict=True))
    return np.array([found.get(comb, 0.0) for comb in zip(periods, phases, strict=True)])


@given(st.integers(8, 150), st.floats(0, 1), st.integers(1, 300), st.integers(0, 99))
def test_folds_find_the_best_combs_that_are_not_known(length, reach, most, seed):
    rng = np.random.default_rng(seed)
    max_period = max(2, int(reach * ((length + 1) // 2)))
    residual = rng.normal(size=length)
    residual -= residual.mean()
    matrix, periods, phases = all_combs(length, max_period)
    scores = np.abs(residual @ standardised(matrix)) / length
    is_known = rng.random(len(periods)) < 0.2
    known = Combs(periods.astype(np.uint32), phases.astype(np.uint32), scores).take(is_known)

    found, best = best_matches(residual, max_period, known, 0.02, most)

    expected = np.sort(scores[~is_known & (scores > 0.02)])[::-1][:most]
    chosen = spread_over(periods, phases, found._replace(loadings=found.loadings + 1)) > 0
    assert not (chosen & is_known).any()
    np.testing.assert_allclose(np.sort(scores[chosen])[::-1], expected, atol=1e-5)
    assert best == pytest.approx(expected.max(initial=0), abs=1e-5)


@pytest.mark.parametrize("ridge", [0.0, 0.01, 0.3])
@pytest.mark.parametrize(("length", "max_period", "target"), [(60, 30, 0.95), (91, 25, 0.9)])
def test_the_objective_is_that_of_elastic_net(length, max_period, target, ridge):
    signal = spiky_signal(length, seed=length)
    fit = lasso(signal, max_period, target, SquaredLoss(signal, ridge))
    matrix, periods, phases = all_combs(length, max_period)
    columns, alpha = standardised(matrix), fit.penalty + ridge
    peer = ElasticNet(alpha, l1_ratio=fit.penalty / alpha, tol=1e-9, max_iter=100_000)
    theirs = peer.fit(columns, signal).coef_
    loadings = spread_over(periods, phases, fit.combs)

    def objective(scaled):
        residual = signal - signal.mean() - columns @ scaled
        penalties = fit.penalty * np.abs(scaled).sum() + ridge / 2 * scaled @ scaled
        return residual @ residual / (2 * length) + penalties

    assert objective(loadings * matrix.std(axis=0)) == pytest.approx(objective(theirs), rel=1e-6)
    np.testing.assert_allclose(fit.fitted, fit.intercept + matrix @ loadings, atol=1e-10)
    assert np.corrcoef(fit.fitted, signal)[0, 1] == pytest.approx(target, abs=1e-3)
    if ridge:
        their_weights = pooled(periods, theirs / matrix.std(axis=0), max_period)
        np.testing.assert_allclose(fit.combs.weights(max_period), their_weights, atol=2e-3)


@given(st.integers(40, 300), st.floats(0.85, 0.995), st.integers(0, 99))
def test_the_lasso_reaches_its_target_and_its_optimum(length, target, seed):
    signal = spiky_signal(length, seed)
    fit = lasso(signal, (length + 1) // 2, target, SquaredLoss(signal, 0.01))
    assert abs(fit.correlation - target) < 1e-3 or len(fit.combs.loadings) == 1
    assert fit.violation <= 1e-3


@pytest.mark.parametrize("target", [0.6, 0.8, 0.95])
def test_the_target_is_reached_where_the_first_combs_enter_together(target):
    for period in np.arange(4.1, 40, 0.9):
        signal = 1.0 * (np.arange(350) % period < 1)
        fit = lasso(signal, 175, target, SquaredLoss(signal, 0.01))
        assert fit.correlation > target - 0.003
        assert fit.violation <= 1e-3


@pytest.mark.parametrize("ridge", [0.001, 0.01])
def test_a_crowd_of_combs_meets_its_optimality_conditions(ridge):
    signal = np.exp(-np.arange(300) / 25)
    fit = lasso(signal, 150, 0.97, SquaredLoss(signal, ridge))
    matrix, periods, phases = all_combs(300, 150)
    loadings = spread_over(periods, phases, fit.combs)
    pulls = (signal - fit.intercept - matrix @ loadings) @ standardised(matrix) / 300
    pulls -= ridge * loadings * matrix.std(axis=0)

    loaded = loadings != 0
    assert loaded.sum() > 350
    assert np.abs(pulls).max() <= 1.003 * fit.penalty
    np.testing.assert_allclose(pulls[loaded], fit.penalty * np.sign(loadings[loaded]), rtol=3e-3)
    assert fit.correlation == pytest.approx(0.97, abs=1e-3)


@pytest.mark.parametrize("ridge", [0.0, 0.01])
def test_the_logistic_fit_meets_its_optimality_conditions(ridge):
    spikes = (spiky_signal(120, seed=1) > 0.45) * 1.0
    fit = lasso(spikes, 60, 0.95, LogisticLoss(spikes, ridge))
    matrix, periods, phases = all_combs(120, 60)
    loadings = spread_over(periods, phases, fit.combs)
    chances = scipy.special.expit(fit.intercept + matrix @ loadings)
    pulls = (spikes - chances) @ standardised(matrix) / 120 - ridge * loadings * matrix.std(axis=0)

    np.testing.assert_allclose(chances, fit.fitted, atol=1e-4)
    assert np.abs(pulls).max() <= 1.005 * fit.penalty
    loaded = loadings != 0
    np.testing.assert_allclose(pulls[loaded], fit.penalty * np.sign(loadings[loaded]), rtol=5e-3)
    assert fit.correlation == pytest.approx(0.95, abs=1e-3)


@pytest.mark.parametrize("max_period", [40, 11])
def test_stls_equals_dense_thresholding_at_its_cut(max_period):
    signal = spiky_signal(80, seed=2)
    fit = stls(signal, max_period, 0.9)
    matrix, periods, phases = all_combs(80, max_period, first=1)

    def dense(cut):
        loadings = np.linalg.lstsq(matrix, signal, rcond=1e-10)[0]
        for _round in range(10):
            kept = np.abs(loadings) >= cut
            loadings[:] = 0
            loadings[kept] = np.linalg.lstsq(matrix[:, kept], signal, rcond=1e-10)[0]
        return loadings

    ours = spread_over(periods, phases, fit.combs)
    np.testing.assert_allclose(ours, dense(fit.penalty), atol=1e-4)
    # The target lies in the gap between this fit and the next sparser one, which is farther off.
    sparser = pearson(signal, matrix @ dense(1.01 * fit.penalty))
    assert 0 < fit.correlation - 0.9 < 0.9 - sparser


def test_a_refit_is_least_squares_on_the_same_combs():
    signal = spiky_signal(100, seed=3)
    shrunk = lasso(signal, 50, 0.95, SquaredLoss(signal, 0.0))
    refit = refitted(signal, shrunk)
    matrix = comb_matrix(100, *shrunk.combs[:2])
    np.testing.assert_allclose(refit.combs.loadings, np.linalg.lstsq(matrix, signal)[0], atol=1e-4)
    assert refit.correlation == pytest.approx(np.corrcoef(refit.fitted, signal)[0, 1])


def test_every_comb_is_listed_and_summed():
    signal, combs = spiky_signal(30, seed=4), Combs.every(15)
    load_by_teeth(combs, signal)
    matrix = all_combs(30, 15, first=1)[0]
    np.testing.assert_allclose(combs.loadings, signal @ matrix)
    np.testing.assert_array_equal(combs.teeth(30), matrix.sum(axis=0))


def test_a_flat_fit_has_no_correlation():
    assert pearson(spiky_signal(30, seed=5), np.full(30, 0.1)) == 0


def test_the_default_spectrum_does_not_depend_on_the_order_of_the_combs():
    signal = dynascope.recurrence(dynascope.simulate(length=1500).series, lags=400)
    rates = signal.tau_recurrence_rate
    forwards = dynascope.spike_spectrum(rates, source="signal").weights
    backwards = dynascope.spike_spectrum(rates[::-1], source="signal").weights
    assert cosine(forwards, backwards) > 0.9999
