"""The paper's method, written as it reads."""

from collections import Counter
from itertools import pairwise

import networkx
import numpy as np


def symbols(values, dimension, lag):
    """A tuple of ranks for each window, or None where it has a hole."""
    found = []
    for start in range(len(values) - (dimension - 1) * lag):
        window = [values[start + k * lag] for k in range(dimension)]
        order = sorted(range(dimension), key=lambda k: (-window[k], k))
        ranks = tuple(order.index(k) + 1 for k in range(dimension))
        found.append(None if np.isnan(window).any() else ranks)
    return found


def network(sequence):
    graph = networkx.DiGraph()
    graph.add_nodes_from(symbol for symbol in sequence if symbol)
    for (source, target), weight in Counter(pairwise(sequence)).items():
        if source and target:
            graph.add_edge(source, target, weight=weight)
    return graph


def distances(graph):
    lengths = networkx.all_pairs_shortest_path_length(graph)
    return [length for _, row in lengths for length in row.values() if length]
