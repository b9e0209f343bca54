"""The combs as a dense matrix, and series to try them on."""

import numpy as np


def comb_matrix(length, periods, phases):
    return (np.arange(length)[:, None] % periods == phases).astype(float)


def all_combs(length, max_period, first=2):
    pairs = [(period, phase) for period in range(first, max_period + 1) for phase in range(period)]
    periods, phases = np.array(pairs).T
    return comb_matrix(length, periods, phases), periods, phases


def standardised(matrix):
    return (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)


def pooled(periods, loadings, max_period):
    weights = np.bincount(periods, np.abs(loadings), max_period + 1)[1:]
    return weights / weights.sum()


def cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def spiky_signal(length, seed):
    """Two combs and noise, scaled to run from 0 to 1."""
    rng, ticks = np.random.default_rng(seed), np.arange(length)
    signal = (ticks % 7 == 2) + 0.6 * (ticks % 11 == 0) + rng.normal(0, 0.15, length)
    return (signal - signal.min()) / np.ptp(signal)


def sine(length, period, phase=0.0):
    return np.sin(2 * np.pi * np.arange(length) / period + phase)


def binned(times, length):
    times = np.asarray(times)
    return np.bincount(times[(times >= 0) & (times < length)].astype(int), minlength=length) * 1.0


def clock(length, period):
    return binned(np.arange(period / 3, length, period), length)
