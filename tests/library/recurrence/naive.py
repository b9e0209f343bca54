"""The recurrence matrix and its measures, written out in full from their definitions."""

from itertools import groupby

import numpy as np


def distances(values, delays, metric="chebyshev", theiler=0, standardize=True):
    """All distances, with NaN for the pairs that are left out."""
    table = np.asarray(values, float).reshape(len(values), -1)
    if standardize:
        table = (table - np.nanmean(table, axis=0)) / np.nanstd(table, axis=0)
    count = len(table) - max(delays)
    states = np.hstack([table[delay : delay + count] for delay in delays])
    steps = np.abs(states[:, np.newaxis] - states)
    matrix = steps.max(axis=2) if metric == "chebyshev" else np.sqrt((steps**2).sum(axis=2))
    matrix[lags_of(matrix) < theiler] = np.nan
    return matrix


def lags_of(matrix):
    return np.abs(np.subtract.outer(np.arange(len(matrix)), np.arange(len(matrix))))


def threshold(matrix, rate):
    return np.nanquantile(matrix, rate, method="lower")


def counts_by_lag(marked, lags):
    return np.array([np.diagonal(marked, lag).sum() for lag in range(lags)])


def lines(rows):
    return [len(list(run)) for row in rows for marked, run in groupby(row.tolist()) if marked]


def diagonal_lines(marked):
    return lines(np.diagonal(marked, lag) for lag in range(1 - len(marked), len(marked)) if lag)
