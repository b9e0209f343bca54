"""The spectrum beside sparse solvers that are given the matrix of all combs.

They solve the same problem for NumPy's tau-recurrence rate, and do not look for fundamentals.
Their matrices are built outside the timing, and each solve starts from the last solution.
"""

import warnings
from functools import cache, partial
from importlib import import_module

import numpy as np
import scipy

from benchmarks.contests import Contest, Rival
from benchmarks.contests.recurrence import numpy_rates

RIDGE = 0.01


def peer_solver(peer, combs, signal):
    model = import_module(peer).ElasticNet(tol=1e-4 if peer == "celer" else 1e-5, warm_start=True)

    def solve(penalty):
        model.set_params(alpha=penalty + RIDGE, l1_ratio=penalty / (penalty + RIDGE))
        with warnings.catch_warnings(action="ignore"):
            return model.fit(combs, signal).coef_

    return solve


def numpy_solver(combs, signal):
    """FISTA on a working set, which the combs that break the optimality conditions join."""
    loadings, centred = np.zeros(combs.shape[1]), signal - signal.mean()

    def solve(penalty):
        working, residual = np.flatnonzero(loadings), centred
        while True:
            if len(working):
                loadings[working], residual = fista(
                    combs[:, working], centred, loadings[working], penalty
                )
            scores = np.abs(combs.T @ residual) / len(signal)
            scores[working] = 0
            joining = np.flatnonzero(scores > 1.001 * penalty)
            if not len(joining):
                return loadings
            best = np.argsort(-scores[joining])[: max(len(working), 100)]
            working = np.union1d(np.flatnonzero(loadings), joining[best])

    return solve


def fista(combs, centred, loadings, penalty):
    """Each comb's step is set by Gershgorin's bound, and momentum restarts if it overshoots."""
    across, ahead, run = combs.T / len(centred), loadings, 0
    steps = 1 / (across @ combs.sum(axis=1).A1 + RIDGE)
    while True:
        residual = centred - combs @ ahead
        residual -= residual.mean()
        moved = ahead + steps * (across @ residual - RIDGE * ahead)
        moved -= np.clip(moved, -steps * penalty, steps * penalty)
        slope = (moved - ahead) / steps
        if np.abs(slope).max() < 1e-3 * penalty:
            return moved, residual
        run = run + 1 if slope @ (moved - loadings) > 0 else 0
        loadings, ahead = moved, moved + run / (run + 3) * (moved - loadings)


SOLVERS = {
    "celer": partial(peer_solver, "celer"),
    "skglm": partial(peer_solver, "skglm"),
    "SciPy": numpy_solver,
}


def lasso_weights(solver, signal, target):
    """The spectrum, with a secant search for a correlation within 0.001 of the target."""
    combs, periods, spreads = standardised_combs(len(signal))
    solve = SOLVERS[solver](combs, signal)
    highest = 0.99 * np.abs(combs.T @ (signal - signal.mean())).max() / len(signal)
    penalty, slope, last = 0.3 * highest, 1.5, None
    for _attempt in range(30):
        loadings = solve(penalty)
        reached = np.corrcoef(combs @ loadings, signal)[0, 1]
        if abs(reached - target) <= 0.001 or penalty == highest:
            break
        miss = np.log(max(1 - reached, 1e-9) / (1 - target))
        if last:
            slope = np.clip((miss - last[1]) / np.log(penalty / last[0]), 0.3, 4)
        last = (penalty, miss)
        penalty = min(penalty * np.clip(np.exp(-miss / slope), 0.2, 2), highest)
    return pooled(periods, loadings / spreads)


@cache
def all_combs(length):
    """One sparse column for each period and phase, and the period of each."""
    sizes, ticks = np.arange(1, (length + 1) // 2 + 1), np.arange(length)
    columns = np.concatenate([size * (size - 1) // 2 + ticks % size for size in sizes])
    entries = (np.ones(len(columns)), (np.tile(ticks, len(sizes)), columns))
    return scipy.sparse.csc_matrix(entries), np.repeat(sizes, sizes)


@cache
def standardised_combs(length):
    matrix, periods = all_combs(length)
    shares = np.diff(matrix.indptr)[1:] / length
    spreads = np.sqrt(shares * (1 - shares))
    return (matrix[:, 1:] @ scipy.sparse.diags(1 / spreads)).tocsc(), periods[1:], spreads


def pooled(periods, loadings, longest=0):
    weights = np.bincount(periods, np.abs(loadings), longest + 1)[1:]
    return weights / weights.sum()


def scaled(signal):
    return (signal - signal.min()) / np.ptp(signal)


def same_spectrum(ours, theirs, cosine=0.98):
    return ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > cosine


def _prepare(solver, values, params):
    if (params["source"], params["resolution"], params["detrend"]) != ("recurrence", 1, 0):
        return None
    return lambda: lasso_weights(
        solver, scaled(numpy_rates(values, params["recurrence"])), params["correlation"]
    )


CONTEST = Contest(
    fixed={
        "source": "recurrence",
        "recurrence": {"dimension": 3, "lag": 8, "threshold": 0.5, "lags": 1_000},
        "max_period": 500,
        "resolution": 1,
        "detrend": 0,
    },
    rivals=[
        Rival(
            f"NumPy + {solver}, without fundamentals",
            partial(_prepare, solver),
            lambda result, weights: same_spectrum(result.weights, weights),
            longest=10**5,
        )
        for solver in SOLVERS
    ],
)
