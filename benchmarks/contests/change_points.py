"""Change points: every series plays three times as fast in its last third."""

from functools import partial
from itertools import combinations

import numpy as np
import scipy

from benchmarks.contests import Contest, Rival

_LAGS = (1, 2, 4, 8, 16)
_COSINES = np.cos(np.pi * np.outer(np.arange(1, 7), np.arange(7) + 0.5) / 7)
_SHAPES = ((np.diff(np.eye(4), axis=0), 4), (_COSINES[:3], 3), (_COSINES[3:], 3))
_FEWEST_BLOCKS, _SIGNIFICANCE = 8, 1e-4
_NEAR = 0.05  # Of the length.


def sped_up(values):
    fast = values[::3]
    return np.concatenate([values[: len(values) - len(fast)], fast])


def claspy_changes(values):
    vars(np).setdefault("trapz", np.trapezoid)  # claspy still uses the name that NumPy dropped.
    from claspy.segmentation import BinaryClaSPSegmentation

    return sorted(BinaryClaSPSegmentation(n_jobs=1).fit_predict(values).tolist())


def _ruptures_change(values, min_segment):
    """On delay vectors of the steps. No one penalty suits every kind, so it is told the count."""
    import ruptures

    steps = np.diff(values.reshape(len(values), -1), axis=0)
    vectors = np.hstack([steps[2:], steps[1:-1], steps[:-2]])
    return ruptures.KernelCPD("rbf", min_size=min_segment).fit(vectors).predict(n_bkps=1)[:-1]


def _codes(values):
    """At each lag, every window's ordinal pattern and three shapes; and how many there can be."""
    for lag in _LAGS:
        taps = np.array([values[tap * lag : len(values) - (6 - tap) * lag] for tap in range(7)])
        whole = ~np.isnan(taps.sum(axis=0))
        pairs = enumerate(combinations(taps[:4], 2))
        yield sum((a < b).view(np.uint8) << bit for bit, (a, b) in pairs), whole, 64
        for filters, levels in _SHAPES:
            outputs = filters @ taps[: filters.shape[1]]
            sample = np.sort(outputs[:, :: len(values) // 1_024 + 1])
            count = np.count_nonzero(~np.isnan(sample[0]))
            edges = sample[:, count * np.arange(1, levels) // levels]
            bins = sum((outputs > edge[:, None]).view(np.uint8) for edge in edges.T)
            yield bins[0] + levels * bins[1] + levels**2 * bins[2], whole, levels**3


def _histograms(values, min_segment):
    """The share of each code in each block, and the samples in a block."""
    size = max(min_segment // 2, len(values) // 1_024)
    blocks, count = np.arange(len(values)) // size, (len(values) - 6 * _LAGS[-1]) // size
    tables = []
    for channel in np.atleast_2d(values.T):
        for codes, whole, bins in _codes(channel):
            places = (blocks[: len(codes)] * bins + codes)[whole]
            table = np.bincount(places, minlength=count * bins)[: count * bins].reshape(-1, bins)
            tables.append(table / np.maximum(table.sum(axis=1, keepdims=True), 1))
    return np.hstack(tables, dtype=np.float32), size


def _splits(shares, start=0):
    """Split where that explains most, each bin scaled by its own noise, while it is significant."""
    count = len(shares)
    if count < _FEWEST_BLOCKS:
        return []
    noise = (np.diff(shares, axis=0) ** 2).mean(axis=0)
    sums = ((shares - shares.mean(axis=0)) / np.sqrt(noise + noise.mean() + 1e-12)).cumsum(axis=0)
    before = np.arange(2, count - 1)
    gains = np.einsum("ij,ij->i", sums, sums)[before - 1] * count / before / (count - before)
    if _chance(gains.max(), sums) > _SIGNIFICANCE:
        return []
    split = before[gains.argmax()]
    return [*_splits(shares[:split], start), start + split, *_splits(shares[split:], start + split)]


def _chance(gain, sums):
    """By a chi-square with the mean and variance of the gains between neighbouring stretches."""
    reach = max(len(sums) // 32, 1)
    gaps = np.diff(sums[::reach], 2, axis=0)[::2]
    products = gaps @ gaps.T / (2 * reach)
    mean = products.diagonal().mean()
    freedom = mean**2 / np.mean(products[np.triu_indices(len(gaps), 1)] ** 2)
    return scipy.special.chdtrc(freedom, freedom * gain / mean)


def _segmented(values, min_segment):
    shares, size = _histograms(values, min_segment)
    return [size * split for split in _splits(shares)]


def _numpy(values, params):
    return partial(_segmented, values, params["min_segment"])


def _claspy(values, params):
    if np.isnan(values).any():
        return None
    claspy_changes(values[-1_000:])  # Its first call compiles for half a minute.
    return partial(claspy_changes, values)


def _ruptures(values, params):
    work = partial(_ruptures_change, values, params["min_segment"])
    return None if np.isnan(values).any() else work


def _both_find_it(result, theirs):
    length = result.segments[-1].stop
    ours = [change.index for change in result.change_points]
    return all(
        any(abs(index / length - 2 / 3) < _NEAR for index in found) for found in (ours, theirs)
    )


CONTEST = Contest(
    fixed={"min_segment": 100},
    rivals=[
        Rival("claspy", _claspy, _both_find_it, longest=5_000),
        Rival("ruptures, told of one change", _ruptures, _both_find_it, longest=5_000),
        Rival("NumPy, dynamics alone", _numpy, _both_find_it, longest=10**5),
    ],
    arrange=sped_up,
)
