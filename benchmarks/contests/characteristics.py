"""The characteristics beside nolitisea's exponent, and all the measures in NumPy and SciPy."""

import math
from functools import partial

import numpy as np
from nolitisea.lyapunov.lyap_r import lyap_r
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree
from scipy.special import entr

from benchmarks.contests import Contest, Rival


def nolitisea_curve(values, params):
    """It leaves out neighbours up to its Theiler window, and Dynascope those below it."""
    settings = (params["dimension"], params["lag"], params["steps"], params["theiler"] - 1)
    return lyap_r(values, *settings)["divergence"] + np.log(np.ptp(values))


def numpy_measures(values, params):
    return {
        "curve": _curve(values, params),
        "pacf": _pacf(values, params["pacf_lags"]),
        "permutation_entropy": _permutation_entropy(values, params["pattern_length"]),
        "generalized_entropies": _entropy_rates(values, params),
        "correlation_sums": _correlation_sums(values, max(params["lag"], params["smoothing"])),
    }


def _states(values, dimension, lag=1):
    return sliding_window_view(values, (dimension - 1) * lag + 1)[:, ::lag]


def _whole(states):
    return states[~np.isnan(states).any(axis=1)]


def _curve(values, params):
    dimension, lag, steps = params["dimension"], params["lag"], params["steps"]
    signal = _states(values, params["smoothing"]).mean(axis=1)
    states = _states(signal, dimension, lag)
    times = np.flatnonzero(~np.isnan(states[:-steps]).any(axis=1))
    tree, pairs, count = KDTree(states[times]), [], 4
    waiting = np.random.default_rng(0).permutation(times)[: params["references"]]
    while waiting.size:  # Ask for more neighbours where all were repeats, or too near in time.
        distances, found = tree.query(states[waiting], min(count, times.size))
        usable = (distances > 1e-8) & (abs(times[found] - waiting[:, None]) >= params["theiler"])
        served = usable.any(axis=1)
        pairs.append([waiting[served], times[found[served, usable[served].argmax(axis=1)]]])
        waiting, count = waiting[~served], 4 * count

    ours, theirs = _states(signal, steps + 1 + (dimension - 1) * lag)[np.hstack(pairs)]
    gaps = (ours - theirs) ** 2
    squares, known = (
        sum(table[:, axis * lag : axis * lag + steps + 1] for axis in range(dimension))
        for table in (np.nan_to_num(gaps), ~np.isnan(gaps))
    )
    squares *= dimension / np.where((2 * known > dimension) & (squares > 0), known, np.nan)
    return getattr(np, f"nan{params['average']}")(np.log(squares), axis=0) / 2


def _pacf(values, lags):
    """Burg's recursion."""
    forward = backward = values - np.nanmean(values)
    pacf = [1.0]
    for _ in range(lags):
        forward, backward = forward[1:], backward[:-1]
        whole = ~np.isnan(forward + backward)
        ahead, behind = forward[whole], backward[whole]
        pacf.append(2 * ahead @ behind / (ahead @ ahead + behind @ behind))
        forward, backward = forward - pacf[-1] * backward, backward - pacf[-1] * forward
    return pacf


def _permutation_entropy(values, length):
    patterns = np.argsort(-_whole(_states(values, length)), kind="stable")
    counts = np.bincount(patterns @ length ** np.arange(length))
    return entr(counts / counts.sum()).sum() / math.log(math.factorial(length))


def _entropy_rates(values, params):
    boxes, length, low = params["boxes"], params["block"] + 1, np.nanmin(values)
    symbols = np.minimum(np.floor((values - low) * (boxes / (np.nanmax(values) - low))), boxes - 1)
    words = (_whole(_states(symbols, length)) @ boxes ** np.arange(length)[::-1]).astype(int)

    def entropies(counts):
        shares = counts[counts > 0] / counts.sum()
        return [
            entr(shares).sum() if order == 1 else np.log(np.sum(shares**order)) / (1 - order)
            for order in params["orders"]
        ]

    return np.subtract(entropies(np.bincount(words)), entropies(np.bincount(words // boxes)))


def _correlation_sums(values, lag):
    """For embeddings 1 to 8, at 49 radii up to half a standard deviation."""
    states = np.random.default_rng(0).permutation(_whole(_states(values, 8, lag)))
    states = states[: np.clip(values.size // 16, 2_000, 6_000)] / np.nanstd(values)
    one, other = KDTree(states[:, :1]).query_pairs(0.5, output_type="ndarray").T
    distances, counts = np.full(one.size, 2.0**-13), []
    for coordinate in states.T.copy():
        distances = np.maximum(distances, np.abs(coordinate[one] - coordinate[other]))
        close = distances < 0.5
        one, other, distances = one[close], other[close], distances[close]
        counts.append(np.bincount((4 * np.log2(distances) + 52).astype(int), minlength=49))
    return np.cumsum(counts, axis=1) / math.comb(len(states), 2)


def same_curve(result, curve):
    """Within 0.1 nats on average: the states followed, and equally near neighbours, may differ."""
    return np.abs(result.lyapunov.curve - curve).mean() < 0.1


def same_measures(result, found):
    """The sums are of different samples of states, and theirs have no Theiler window."""
    exact = ("pacf", "permutation_entropy", "generalized_entropies")
    sums = result.correlation_sums.sums[:, -1]
    return (
        same_curve(result, found["curve"])
        and all(np.allclose(getattr(result, name), found[name], atol=1e-6) for name in exact)
        and np.allclose(sums, found["correlation_sums"][:, -1], atol=0.02)
    )


def _nolitisea(values, params):
    """It takes no holes, and pools by the mean alone."""
    if np.isnan(values).any() or params["average"] != "mean":
        return None
    return partial(nolitisea_curve, values, params)


CONTEST = Contest(
    fixed={"dimension": 7, "lag": 1, "theiler": 21, "smoothing": 1, "average": "mean"}
    | {"steps": 30, "fit_range": (5, 25), "references": 10_000, "pattern_length": 6, "block": 8},
    rivals=[
        Rival("nolitisea, exponent alone", _nolitisea, same_curve, longest=10**4),
        Rival(
            "NumPy + SciPy, without the checks for chaos",
            lambda *given: partial(numpy_measures, *given),
            same_measures,
            longest=5 * 10**4,
        ),
    ],
)
