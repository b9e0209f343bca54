"""The rivals of `ordinal_network`, run at each dimension."""

import numpy as np

from benchmarks.contests import Contest, Rival
from benchmarks.contests.ordinal_network import COMPARED, with_numpy, with_ordpy


def _at_each_dimension(measures, values, params):
    return lambda: [measures(values, each, params["lag"]) for each in params["dimensions"]]


def _numpy(values, params):
    return _at_each_dimension(with_numpy, values, params)


def _ordpy(values, params):
    return None if np.isnan(values).any() else _at_each_dimension(with_ordpy, values, params)


def _agree(scan, theirs, entropy_within=1e-9):
    ours, theirs = np.array([getattr(scan, name) for name in COMPARED]), np.transpose(theirs)
    return np.allclose(ours[:-1], theirs[:-1], rtol=1e-9) and np.allclose(
        ours[-1], theirs[-1], rtol=0, atol=entropy_within
    )


CONTEST = Contest(
    fixed={"dimensions": [3, 4, 5, 6, 7], "lag": 3},
    rivals=[
        # ordpy's weights leave out the last symbol, which moves the entropy a little.
        Rival("ordpy + igraph", _ordpy, lambda *answers: _agree(*answers, 1e-3), longest=10_000),
        Rival("NumPy + igraph", _numpy, _agree, longest=20_000),
    ],
)
