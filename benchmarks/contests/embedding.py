"""The three curves behind an embedding, from nolitisea or from NumPy and SciPy's k-d tree."""

from functools import partial

import numpy as np
from nolitisea.embedding.false_nearest import kennel_method
from nolitisea.embedding.mutual import embedded_mutual_information
from scipy.spatial import KDTree
from scipy.special import entr

from benchmarks.contests import Contest, Rival


def nolitisea_neighbours(values, lag, theiler, max_dimension):
    found = kennel_method(values, max_emb=max_dimension, delay=lag, theiler=theiler - 1)
    return [shares["f3"] for shares in found.values()]


def _nolitisea(values, params):
    if np.isnan(values).any() or _grid_step(values):  # It fails among many equal states.
        return None
    lag = params["lag"] or params["theiler"]  # The automatic window is the automatic lag.
    return lambda: (
        embedded_mutual_information(values, params["max_lag"], params["bins"]),
        nolitisea_neighbours(values, lag, params["theiler"], params["max_dimension"]),
    )


def _numpy(values, params):
    lag = params["lag"] or params["theiler"]
    dimensions = range(1, params["max_dimension"] + 1)

    def work():
        share = partial(_false_share, values, lag, params["theiler"], _grid_step(values))
        return _information(values, params["max_lag"], params["bins"]), [*map(share, dimensions)]

    return work


def _grid_step(values):
    levels = np.unique(values[~np.isnan(values)])
    return np.diff(levels).min() if len(levels) < len(values) / 2 else 0.0


def _information(values, max_lag, bins):
    low, high = np.nanmin(values), np.nanmax(values)
    places = np.minimum((values - low) / (high - low) * bins, bins - 1)
    symbols = np.nan_to_num(places, nan=bins).astype(np.intp)
    rows, kinds = symbols * (bins + 1), (bins + 1) ** 2
    counts = [
        np.bincount(rows[: len(rows) - lag] + symbols[lag:], minlength=kinds)
        for lag in range(max_lag + 1)
    ]
    joint = np.reshape(counts, (-1, bins + 1, bins + 1))[:, :bins, :bins]
    joint = joint / joint.sum(axis=(1, 2), keepdims=True)
    apart = entr(joint.sum(axis=1)).sum(axis=1) + entr(joint.sum(axis=2)).sum(axis=1)
    return (apart - entr(joint).sum(axis=(1, 2))) / np.log(2)


def _false_share(values, lag, theiler, grid_step, dimension):
    states = np.lib.stride_tricks.sliding_window_view(values, dimension * lag + 1)[:, ::lag]
    times = np.flatnonzero(~np.isnan(states).any(axis=1))
    points, added = states[times, :-1], states[times, -1]
    tree = KDTree(points, balanced_tree=False)
    partners, distances = np.empty(len(times), int), np.empty(len(times))
    asked, count = tree.indices, 2
    while asked.size:  # Only the few whose neighbours are all too near in time ask for more.
        gaps, found = tree.query(points[asked], count, p=np.inf)
        allowed = np.abs(times[found] - times[asked, np.newaxis]) >= theiler
        first = np.arange(len(asked)), allowed.argmax(axis=1)
        partners[asked], distances[asked] = found[first], gaps[first]
        asked, count = asked[~allowed.any(axis=1)], 2 * count
    parting = np.abs(added - added[partners])
    false = parting > 10 * np.maximum(distances, grid_step / 2)
    return np.mean(false | (np.maximum(distances, parting) >= 2 * np.nanstd(values)))


def _agree(found, theirs, bits):
    information, shares = theirs
    # Of equally near states, each tree takes its own. On a grid, most states have such a choice.
    share = 0.04 if _grid_step(found.trajectory[:, 0]) else 0.002
    return np.allclose(found.mutual_information, information, rtol=0, atol=bits) and np.allclose(
        found.false_neighbours, shares, rtol=0, atol=share
    )


CONTEST = Contest(
    fixed={"lag": 3, "max_lag": 50, "max_dimension": 6, "theiler": 4},
    rivals=[
        # nolitisea draws new bins at each lag.
        Rival("nolitisea", _nolitisea, partial(_agree, bits=0.05), longest=10_000),
        Rival("NumPy + SciPy", _numpy, partial(_agree, bits=1e-9), longest=10_000),
    ],
)
