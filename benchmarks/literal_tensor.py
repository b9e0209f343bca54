"""The tensor paper's algorithms in plain NumPy, as printed: the tests' oracles, and our peers.

A tensor here is a dict from (gaps, symbols), both oldest first, to a weight.
"""

from collections import defaultdict
from itertools import product

import numpy as np


def as_dict(tensor):
    """The entries of one of Dynascope's tensors, by the bins of its first channel."""
    gaps, bins = tensor.patterns[tensor.pattern].tolist(), tensor.cells[tensor.symbols, 0].tolist()
    return {(tuple(g), tuple(b)): w for g, b, w in zip(gaps, bins, tensor.weights, strict=True)}


def quantise(values, bins):
    low, high = np.nanmin(values), np.nanmax(values)
    scaled = np.minimum((values - low) * (bins / (high - low)), bins - 1)
    return np.nan_to_num(scaled, nan=-1).astype(np.int64)


def count(values, bins, length, gaps):
    """For each pattern: its distinct windows, their counts, and their mean last values."""
    symbols, found = quantise(values, bins), {}
    for pattern in product(gaps, repeat=length - 1):
        teeth = np.append(0, np.cumsum(pattern))
        windows = [symbols[tooth : symbols.size - teeth[-1] + tooth] for tooth in teeth]
        whole = np.all([window >= 0 for window in windows], axis=0)
        keys = np.ravel_multi_index([window[whole] for window in windows], [bins] * length)
        keys, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
        targets = np.bincount(places, values[teeth[-1] :][whole]) / counts
        found[pattern] = np.column_stack(np.unravel_index(keys, [bins] * length)), counts, targets
    return found


def counted_dict(found):
    return {
        (pattern, tuple(row)): weight
        for pattern, (rows, counts, _) in found.items()
        for row, weight in zip(rows.tolist(), counts.tolist(), strict=True)
    }


def ants(values, bins, length, gaps, draws, initial, deposit, evaporation):
    """Algorithm 1 on a dense array, with a row of `draws` for each ant; less the background."""
    symbols = quantise(values, bins)
    tensor = np.full([bins, len(gaps)] * (length - 1) + [bins], float(initial))
    background = float(initial)
    for start, *choices in draws:
        time = int(start * symbols.size)
        path = [symbols[time]]
        for draw in choices:
            if path[-1] < 0:
                break
            running = tensor[tuple(path)].reshape(len(gaps), -1).sum(axis=1).cumsum()
            running = running if running[-1] > 0 else np.arange(1, len(gaps) + 1)
            choice = int(np.searchsorted(running, draw * running[-1], side="right"))
            time += gaps[choice]
            path += [choice, symbols[time] if time < symbols.size else -1]
        if path[-1] >= 0:
            tensor[tuple(path)] += deposit
            if evaporation:
                np.maximum(tensor - evaporation, 0, out=tensor)
                background = max(background - evaporation, 0)
    weights = (tensor - background) / deposit
    return {
        (tuple(gaps[choice] for choice in place[1::2]), tuple(place[::2])): weights[tuple(place)]
        for place in np.argwhere(weights > 0).tolist()
    }


def conditionals(entries, bins):
    """From each context, and each newer part of one, to the shares of the bins that follow it."""
    table = defaultdict(lambda: np.zeros(bins))
    for (gaps, symbols), weight in entries.items():
        for first in range(len(gaps) + 1):
            table[gaps[first:], symbols[first:-1]][symbols[-1]] += weight
    return {context: weights / weights.sum() for context, weights in table.items()}


def next_bin_odds(table, past, length, gaps, pooling):
    """The odds of each bin after `past`, from the longest contexts that match it."""
    for depth in reversed(range(length)):
        found = []
        for pattern in product(gaps, repeat=depth):
            context = tuple(past[-sum(pattern[first:])] for first in range(depth))
            if (pattern, context) in table:
                found.append(table[pattern, context])
        if found:
            scores = np.log(np.array(found) + 1e-4).sum(axis=0) * len(found) ** -pooling
            odds = np.exp(scores - scores.max()) * np.any(found, axis=0)
            return odds / odds.sum()
    raise AssertionError("The empty context always matches.")


def regenerate(table, past, length, gaps, pooling, draws):
    path = list(past)
    for draw in draws:
        odds = next_bin_odds(table, path, length, gaps, pooling)
        path.append(int(np.searchsorted(odds.cumsum(), draw)))
    return np.array(path[len(past) :])
