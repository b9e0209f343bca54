"""Stand-ins for the values that a method cannot take: holes, and wild ones."""

import numpy as np
from numpy.typing import NDArray

from dynascope.arrays import Floats
from dynascope.sampling import spread_indices

# A value is wild this many widths outside the range that holds 98% of them.
_WILD = 3


def bridged(values: Floats, holes: NDArray[np.bool] | None = None) -> Floats:
    """`values` with straight lines across the `holes`, which by default are where they are NaN."""
    holes = np.isnan(values) if holes is None else holes
    if holes.all() or not holes.any():
        return values
    return np.interp(np.arange(len(values)), np.flatnonzero(~holes), values[~holes])


def tamed(values: Floats) -> Floats:
    """`values`, with any that lie wildly far from the rest moved to the rest's extremes."""
    sample = values[spread_indices(len(values), 2_000)]
    sample = np.sort(sample[~np.isnan(sample)])
    if len(sample) < 100:
        return values
    first, last = sample[len(sample) // 100], sample[-1 - len(sample) // 100]
    low, high = first - _WILD * (last - first), last + _WILD * (last - first)
    if first == last or low <= np.fmin.reduce(values) <= np.fmax.reduce(values) <= high:
        return values
    rest = values[(low <= values) & (values <= high)]
    return np.clip(values, rest.min(), rest.max())
