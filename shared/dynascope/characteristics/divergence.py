"""How fast states that were once close move apart: the curve behind a Lyapunov exponent."""

import numpy as np
import scipy

from dynascope.arrays import Floats, IntegerRows, Integers
from dynascope.kernel import kernel

MOST_REFERENCES = 10_000


def divergence_curve(
    values: Floats,
    *,
    dimension: int,
    lag: int,
    theiler: int,
    steps: int,
    neighbours: int = 1,
    references: int = MOST_REFERENCES,
) -> Floats:
    """The mean log distance between a state and its neighbours, 0 to `steps` samples later.

    One neighbour gives Rosenstein's curve, and several give Kantz's. States that touch a hole are
    left out, and a step at which no pair is left is NaN.
    """
    values = np.ascontiguousarray(values, np.float64)
    count = values.size - (dimension - 1) * lag - steps
    if count < 2:
        return np.full(steps + 1, np.nan)
    states = np.column_stack([values[k * lag : k * lag + count] for k in range(dimension)])
    whole = np.flatnonzero(~np.isnan(states).any(axis=1))
    if whole.size < 2:
        return np.full(steps + 1, np.nan)
    chosen = whole[:: -(-whole.size // references)]
    wanted = min(neighbours + min(2 * theiler, 8) + 1, whole.size)
    distances, found = scipy.spatial.cKDTree(states[whole]).query(states[chosen], wanted)
    found = whole[found]
    usable = (abs(found - chosen[:, None]) > theiler) & (distances > 0)
    order = np.argsort(~usable, axis=1, kind="stable")[:, :neighbours]
    nearest = np.take_along_axis(np.where(usable, found, -1), order, axis=1)
    return _follow(values, chosen, np.ascontiguousarray(nearest), dimension, lag, steps)


@kernel
def _follow(
    values: Floats, references: Integers, nearest: IntegerRows, dimension: int, lag: int, steps: int
) -> Floats:
    totals, counts = np.zeros(steps + 1), np.zeros(steps + 1)
    for row in range(references.size):
        for step in range(steps + 1):
            total, count = 0.0, 0
            for other in nearest[row]:
                if other >= 0:
                    square = 0.0
                    for at in range(step, step + dimension * lag, lag):
                        square += (values[references[row] + at] - values[other + at]) ** 2
                    if square > 0:
                        total += square
                        count += 1
            if count:
                totals[step] += 0.5 * np.log(total / count)
                counts[step] += 1
    return totals / counts
