"""An ordinal network and its measures, from ordpy or NumPy, with igraph for the paths."""

import math
from functools import partial

import igraph
import numpy as np
import ordpy

from benchmarks.contests import Contest, Rival

COMPARED = (
    "nodes",
    "edges",
    "out_degree_variance",
    "mean_shortest_path",
    "diameter",
    "permutation_entropy",
)


def with_numpy(values, dimension, lag):
    """Lehmer codes from whole shifted columns, and -1 for a window with a hole."""
    count = len(values) - (dimension - 1) * lag
    columns = [values[k * lag : k * lag + count] for k in range(dimension)]
    codes = np.zeros(count, np.int64)
    for k, column in enumerate(columns):
        digit = np.zeros(count, np.uint8)
        for later in columns[k + 1 :]:
            digit += later > column
        codes = codes * (dimension - k) + digit
    if np.isnan(values).any():
        codes[np.isnan(sum(columns))] = -1
    return measures_of_codes(codes, dimension)


def with_ordpy(values, dimension, lag):
    names, links, weights = ordpy.ordinal_network(-values, dx=dimension, taux=lag)
    sources, targets = np.searchsorted(names, links).T
    return graph_measures(sources, targets, np.bincount(sources, weights, len(names)), dimension)


def measures_of_codes(codes, dimension):
    names, sequence, visits = np.unique(codes, return_inverse=True, return_counts=True)
    links = np.divmod(np.unique(sequence[:-1] * len(names) + sequence[1:]), len(names))
    if names[0] < 0:
        links, visits = np.array(links)[:, np.minimum(*links) > 0] - 1, visits[1:]
    return graph_measures(*links, visits, dimension)


def graph_measures(sources, targets, visits, dimension):
    edges = np.column_stack([sources, targets])[sources != targets]
    graph = igraph.Graph(len(visits), edges.tolist(), directed=True)
    lengths = graph.path_length_hist()  # One pass gives both the mean and the diameter.
    diameter = max(int(start) for start, _, count in lengths.bins() if count)
    shares = visits[visits > 0] / visits.sum()
    entropy = -(shares * np.log(shares)).sum() / math.log(math.factorial(dimension))
    return len(visits), len(edges), np.var(graph.outdegree()), lengths.mean, diameter, entropy


def agree(network, theirs):
    ours = [getattr(network, name) for name in COMPARED]
    # ordpy's weights leave out the last symbol, which moves the entropy a little.
    return np.allclose(ours[:-1], theirs[:-1], rtol=1e-9) and (
        abs(ours[-1] - theirs[-1]) < 2 / network.windows
    )


def _numpy(values, params):
    return partial(with_numpy, values, params["dimension"], params["lag"])


def _ordpy(values, params):
    if np.isnan(values).any():
        return None
    return partial(with_ordpy, values, params["dimension"], params["lag"])


CONTEST = Contest(
    fixed={"dimension": 6, "lag": 3},
    rivals=[
        Rival("ordpy + igraph", _ordpy, agree, longest=50_000),
        Rival("NumPy + igraph", _numpy, agree, longest=100_000),
    ],
)
