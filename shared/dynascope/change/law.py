"""Tells a change from a spell in which chaos merely lingers in one part of its attractor.

Such a spell has histograms of its own, as when the Lorenz system stays on one wing. But the rule
that gives each next value is the one that holds around it.
"""

from itertools import combinations_with_replacement

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from dynascope.arrays import FloatRows, Floats

_PAST = 5
# The factors of each term of a cubic in the past values; 0 stands for a factor of one.
_TERMS = np.array(list(combinations_with_replacement(range(_PAST + 1), 3))).T
_LINEAR = _PAST + 1  # The terms of a linear rule come first.
_FEWEST_WINDOWS, _MOST_WINDOWS = 2 * _TERMS.shape[1], 600
_NONLINEAR_GAIN = 6.0  # A law must be this many times as exact as the best linear rule.
_TOLERANCE = 2.0  # In the law's own errors.


def obeys_law_of(spell: Floats, others: Floats) -> bool:
    """Whether `others` follow a nonlinear law that also foretells `spell`, unless that is flat."""
    known, tried = _windows(others), _windows(spell)
    if known.shape[1] < _FEWEST_WINDOWS or tried.shape[1] == 0:
        return False
    centre, scale = known[0].mean(), known[0].std()
    if (
        not 0 < scale / 20 < tried[0].std() < 20 * scale
        or abs(tried[0].mean() - centre) > 20 * scale
    ):
        return False
    known, tried = (known - centre) / scale, (tried - centre) / scale
    terms = _terms(known)
    weights, error = _fit(terms, known[-1])
    if _NONLINEAR_GAIN * error > _fit(terms[:_LINEAR], known[-1])[1]:
        return False
    return bool(np.median(np.abs(weights @ _terms(tried) - tried[-1])) < _TOLERANCE * error)


def _windows(values: Floats) -> FloatRows:
    """Evenly spread windows without holes, one in each column."""
    windows = sliding_window_view(values, _PAST + 1)[:: len(values) // _MOST_WINDOWS + 1]
    return np.ascontiguousarray(windows[~np.isnan(windows).any(axis=1)].T)


def _terms(windows: FloatRows) -> FloatRows:
    factors = np.vstack([np.ones(windows.shape[1]), windows[:-1]])
    return np.asarray(factors[_TERMS[0]] * factors[_TERMS[1]] * factors[_TERMS[2]])


def _fit(terms: FloatRows, targets: Floats) -> tuple[Floats, float]:
    """The least-squares weights of the terms, and their standard error of prediction."""
    products = terms @ terms.T
    products += 1e-14 * products.trace() * np.eye(len(terms))
    weights = np.asarray(np.linalg.solve(products, terms @ targets), np.float64)
    misses = weights @ terms - targets
    return weights, float(np.sqrt(misses @ misses * len(targets)) / (len(targets) - len(terms)))
