"""Shortest paths by chain contraction, in a graph that is mostly unbranched chains of nodes.

Rings and undersampled networks are such graphs. Every path out of a chain leaves by its last node,
so one breadth-first search from there serves all its nodes. On a single chain of 45,000 nodes that
takes milliseconds, where a search from every node takes seconds.
"""

from functools import partial

import numpy as np

from dynascope._core.arrays import Integers
from dynascope._core.execution import parallel_map
from dynascope._core.kernel import kernel, subroutine

_CHAINS_PER_TASK = 256


def chain_starts(nodes: int, sources: Integers, targets: Integers) -> Integers:
    """The first node of each chain, and then `nodes`.

    Only chains of consecutive numbers are found. Nearly all are, as nodes are numbered in time.
    """
    continues = np.zeros(nodes + 1, bool)
    continues[targets[targets == sources + 1]] = True
    continues[1:] &= np.bincount(sources, minlength=nodes) == 1
    continues[:-1] &= np.bincount(targets, minlength=nodes) == 1
    return np.flatnonzero(~continues)


def contracted_paths(
    offsets: Integers, neighbours: Integers, starts: Integers, origins: Integers
) -> list[tuple[int, int, int]]:
    """For each group of `origins`: the number of paths, their total length, and the longest."""
    tasks = 1 + min(len(starts), len(origins)) // _CHAINS_PER_TASK
    return parallel_map(
        partial(_paths, offsets, neighbours, starts), np.array_split(origins, tasks)
    )


@kernel
def _paths(
    offsets: Integers, neighbours: Integers, starts: Integers, origins: Integers
) -> tuple[int, int, int]:
    """The origins are in rising order, so those of one chain follow one another."""
    queue, seen_from = np.empty(len(offsets), np.uint32), np.zeros(len(offsets), np.uint32)
    pairs = total = longest = chain = 0
    last = -1
    for origin in origins:
        if origin > last:
            while starts[chain + 1] <= origin:
                chain += 1
            first, last = starts[chain], starts[chain + 1] - 1
            reached, distances, farthest, way_back = _search(
                offsets, neighbours, first, last, queue, seen_from
            )
        # An origin reaches the nodes ahead in its chain, then those outside it, and then, if
        # there is a way back to the chain's first node, those behind it.
        ahead, behind = last - origin, origin - first if way_back else 0
        pairs += ahead + reached + behind
        total += ahead * (ahead + 1) // 2 + reached * ahead + distances
        total += behind * (ahead + way_back) + behind * (behind - 1) // 2
        longest = max(longest, ahead + farthest, ahead + way_back + behind - 1 if behind else 0)
    return pairs, total, longest


@subroutine
def _search(
    offsets: Integers,
    neighbours: Integers,
    first: int,
    last: int,
    queue: Integers,
    seen_from: Integers,
) -> tuple[int, int, int, int]:
    """Search breadth-first from the `last` node of a chain.

    Gives the number of nodes reached outside the chain, the sum of their distances, the greatest,
    and the distance back to the `first` node, or 0 if no path leads there.
    """
    mark = last + 1  # Each search has its own, so that `seen_from` need not be cleared.
    queue[0], seen_from[last] = last, mark
    reached = distances = farthest = way_back = depth = head = 0
    tail = 1
    while head < tail:
        for place in range(np.uint64(head), np.uint64(tail)):
            node, head = queue[place], head + 1
            if depth and node == first:
                way_back = depth
                continue
            reached, distances, farthest = reached + (depth > 0), distances + depth, depth
            for edge in range(offsets[node], offsets[node + 1]):
                queue[np.uint64(tail)] = target = neighbours[edge]
                tail += seen_from[target] != mark
                seen_from[target] = mark
        depth += 1
    return reached, distances, farthest, way_back
