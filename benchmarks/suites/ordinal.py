"""Ordinal networks beside ordpy, igraph, antropy and plain NumPy."""

import math
from collections.abc import Iterator
from functools import partial

import antropy
import igraph
import numpy as np
import ordpy

import dynascope
from benchmarks.harness import Figure, Race, best_time, peak_memory
from dynascope.ordinal.chain import build_chain
from dynascope.ordinal.entropy import permutation_entropy, symbol_counts
from dynascope.ordinal.paths import shortest_paths


def entries() -> Iterator[Race | Figure]:
    rossler = dynascope.simulate("rossler", length=10**6, seed=7).values
    white = dynascope.simulate("ar1", phi=0, length=10**6, seed=7).values
    periodic = dynascope.simulate("sine", period=61.7, length=10**6, seed=7).values

    yield network("Rössler, 1e3 points", rossler[: 10**3], 6, 9)
    yield network("Rössler, 1e4 points", rossler[: 10**4], 8, 9)
    yield network("Rössler, 1e6 points", rossler, 8, 9)
    yield network("quantised Rössler, 1e5 points", np.round(2 * rossler[: 10**5]), 7, 9)
    yield network("white noise, 1e5 points", white[: 10**5], 6, 1)
    yield paths("Rössler", rossler[: 10**5], 12, 9)
    yield paths("white noise", white[:30_000], 8, 1)
    yield paths("one long chain", white[:5_000], 12, 1)
    yield paths("undersampled Rössler", rossler[: 10**4], 20, 9)
    for dimension in (3, 4, 6, 8):
        yield Race(
            f"permutation entropy, 1e6 points, dimension {dimension}",
            lambda d=dimension: permutation_entropy(symbol_counts(rossler, d, 9), d),
            {"antropy": partial(antropy.perm_entropy, rossler, dimension, 9, normalize=True)},
            agree=math.isclose,
        )
    for name, values in {"Rössler": rossler, "sine": periodic, "white noise": white}.items():
        yield Figure(f"automatic network, {name}, 1e6 points", partial(automatic_cost, values))
    yield Race(
        "network in 9,001 windows of 1,000 points",
        lambda: dynascope.windowed(
            dynascope.ordinal_network, rossler[: 10**4], {"size": 1_000, "step": 1}, dimension=6
        ),
    )
    yield Figure("memory of a network of 1e7 points, dimension 8", memory)


def network(name, values, dimension, lag):
    def ours():
        found = dynascope.ordinal_network(values, dimension=dimension, lag=lag)
        degrees = (found.nodes, found.edges, found.out_degree_variance)
        return *degrees, found.mean_shortest_path, found.diameter, found.permutation_entropy

    def with_ordpy_symbols():
        symbols = ordpy.ordinal_sequence(-values, dx=dimension, taux=lag)
        return peer_measures(symbols @ dimension ** np.arange(dimension), dimension)

    def with_numpy():
        count = len(values) - (dimension - 1) * lag
        columns = [values[k * lag : k * lag + count] for k in range(dimension)]
        codes = np.zeros(count, np.int64)
        for k, column in enumerate(columns):
            digit = np.zeros(count, np.uint8)
            for later in columns[k + 1 :]:
                digit += later > column
            codes = codes * (dimension - k) + digit
        return peer_measures(codes, dimension)

    peers = {
        "ordpy + igraph": partial(ordpy_network, values, dimension, lag),
        "ordpy's symbols + NumPy + igraph": with_ordpy_symbols,
        "NumPy + igraph": with_numpy,
    }
    # ordpy's weights leave out the last symbol, which moves the entropy a little.
    agree = partial(np.allclose, rtol=1e-9, atol=1 / len(values))
    return Race(f"network and measures, {name}, dimension {dimension}", ours, peers, agree)


def ordpy_network(values, dimension, lag):
    names, links, weights = ordpy.ordinal_network(-values, dx=dimension, taux=lag)
    sources, targets = np.searchsorted(names, links).T
    return graph_measures(sources, targets, np.bincount(sources, weights, len(names)), dimension)


def peer_measures(codes, dimension):
    _, sequence, visits = np.unique(codes, return_inverse=True, return_counts=True)
    links = np.unique(sequence[:-1] * len(visits) + sequence[1:])
    return graph_measures(*np.divmod(links, len(visits)), visits, dimension)


def graph_measures(sources, targets, visits, dimension):
    edges = np.column_stack([sources, targets])[sources != targets]
    graph = igraph.Graph(len(visits), edges.tolist(), directed=True)
    shares = visits[visits > 0] / visits.sum()
    entropy = -(shares * np.log(shares)).sum() / math.log(math.factorial(dimension))
    return len(visits), len(edges), np.var(graph.outdegree()), *igraph_paths(graph), entropy


def igraph_paths(graph):
    """One pass gives both the mean and the diameter, as ours does."""
    lengths = graph.path_length_hist()
    return lengths.mean, max(int(start) for start, _, count in lengths.bins() if count)


def paths(name, values, dimension, lag):
    chain = build_chain(values, dimension, lag)
    nodes, moves = len(chain.codes), chain.is_edge(self_loops=False)
    sources, targets = chain.sources[moves], chain.targets[moves]
    graph = igraph.Graph(nodes, np.column_stack([sources, targets]).tolist(), directed=True)
    return Race(
        f"path lengths, {name}, {nodes:,} nodes",
        lambda: shortest_paths(nodes, sources, targets, max_exact_nodes=nodes).mean,
        {"igraph": graph.average_path_length},
        agree=math.isclose,
    )


def automatic_cost(values):
    automatic, found = best_time(lambda: dynascope.ordinal_network(values))
    fixed, _ = best_time(lambda: dynascope.ordinal_network(values, **found.params))
    return f"{automatic * 1000:.0f} ms, or {automatic / fixed:.1f} fixed runs"


def memory():
    idle, peak = peak_memory(
        "import dynascope; x = dynascope.simulate(length=10**7).values\n"
        "dynascope.ordinal_network(x[:1000])",
        "dynascope.ordinal_network(x, dimension=8, lag=9)",
    )
    return f"{peak - idle:.0f} MB above the series"
