"""Telling chaos from a cycle whose timing wanders, such as a heartbeat.

Neighbours on such a cycle part too, but only by falling out of step: slide one of them along its
own path, and they are as close as ever. Chaotic neighbours are not.
"""

import numpy as np

from dynascope.arrays import Floats
from dynascope.characteristics.pairs import IDENTICAL, Pairs, Reconstruction
from dynascope.embedding.lag import autocorrelation
from dynascope.embedding.states import spread_indices

_PAIRS = 200
# A neighbour slides up to half a cycle each way, in this many hops.
_LAGS_SLID, _MOST_HOPS = 6, 12
_SMOOTH = 0.8


def growth_across_the_path(
    signal: Floats, pairs: Pairs, reconstruction: Reconstruction, first: int, last: int
) -> float | None:
    """By how many nats the distance to the neighbour's path grows from step `first` to `last`.

    None if the signal is not smooth, as that of a map is not, or if holes leave no pair.
    """
    if not is_smooth(signal):
        return None
    chosen = spread_indices(pairs.times.size, _PAIRS)
    few = Pairs(pairs.times[chosen], pairs.partners[chosen, :1])
    before, after = (_square_gaps(signal, few, reconstruction, step) for step in (first, last))
    if before.size == 0 or after.size == 0:
        return None
    return float(np.log(np.median(after) / np.median(before)) / 2)


def is_smooth(values: Floats) -> bool:
    """Whether successive samples trace a path, as those of a well-sampled flow do."""
    return bool(autocorrelation(values, 1)[-1] > _SMOOTH)


def _square_gaps(signal: Floats, pairs: Pairs, reconstruction: Reconstruction, step: int) -> Floats:
    """From each state to the nearest point of the broken line through its partner's states."""
    reach = _LAGS_SLID * reconstruction.lag
    slides = np.arange(-reach, reach + 1, -(-reach // _MOST_HOPS))
    delays = step + np.array(reconstruction.delays)
    states = signal[pairs.times[:, np.newaxis, np.newaxis] + delays]
    path = signal.take((pairs.partners + slides)[:, :, np.newaxis] + delays, mode="clip")
    hops, offsets = np.diff(path, axis=1), states - path[:, :-1]
    known = ~np.isnan(hops + offsets)
    hops, offsets = np.where(known, hops, 0.0), np.where(known, offsets, 0.0)
    along = np.clip(np.vecdot(hops, offsets) / (np.vecdot(hops, hops) + IDENTICAL**2), 0, 1)
    offsets -= along[:, :, np.newaxis] * hops
    counts = np.count_nonzero(known, axis=2)
    means = np.vecdot(offsets, offsets) / np.where(2 * counts > delays.size, counts, np.nan)
    gaps: Floats = np.fmin.reduce(means, axis=1) + IDENTICAL**2
    return gaps[~np.isnan(gaps)]
