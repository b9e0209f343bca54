"""Shortest paths of a graph that is mostly corridors: runs of nodes with one way in and out.

Rings and undersampled networks are such graphs. Every path from a corridor leaves by its last
node, so one search from there serves all its nodes.
"""

import numpy as np

from dynascope.arrays import Integers
from dynascope.execution import parallel_map
from dynascope.kernel import kernel

_CORRIDORS_IN_A_TASK = 512
# Searches from many sources share little where nodes come in corridors of this mean length.
_LONG_CORRIDOR = 2
_MOST_EDGES_FOR_EACH_NODE = 1.3


def corridor_starts(nodes: int, sources: Integers, targets: Integers) -> Integers | None:
    """The first node of each corridor, and then `nodes`; None if the corridors are short.

    Only runs in rising order are seen.
    """
    if len(sources) >= _MOST_EDGES_FOR_EACH_NODE * nodes:
        return None
    inner = np.zeros(nodes + 1, bool)
    inner[targets[targets == sources + 1]] = True
    inner[1:] &= np.bincount(sources, minlength=nodes) == 1
    inner[:-1] &= np.bincount(targets, minlength=nodes) == 1
    starts = np.flatnonzero(~inner)
    return starts if len(starts) * _LONG_CORRIDOR < nodes else None


def paths_by_corridor(
    offsets: Integers, neighbours: Integers, starts: Integers
) -> list[tuple[int, int, int]]:
    """In parts: the number of pairs that are joined, the sum of their distances, the greatest."""
    return parallel_map(
        lambda k: _search(offsets, neighbours, starts[k : k + _CORRIDORS_IN_A_TASK + 1]),
        range(0, len(starts) - 1, _CORRIDORS_IN_A_TASK),
    )


@kernel
def _search(offsets: Integers, neighbours: Integers, starts: Integers) -> tuple[int, int, int]:
    nodes = len(offsets) - 1
    queue, seen_from = np.empty(nodes + 1, np.uint32), np.zeros(nodes, np.uint32)
    pairs = total = longest = 0
    for k in range(len(starts) - 1):
        first, last = starts[k], starts[k + 1] - 1
        queue[0], seen_from[last] = last, k + 1
        # Of the nodes outside the corridor; `lap` is the way round to its first, if there is one.
        reached = distances = farthest = lap = depth = head = 0
        tail = 1
        while head < tail:
            for place in range(np.uint64(head), np.uint64(tail)):
                node, head = queue[place], head + 1
                if depth and node == first:
                    lap = depth
                    continue
                reached, distances, farthest = reached + (depth > 0), distances + depth, depth
                for edge in range(offsets[node], offsets[node + 1]):
                    queue[np.uint64(tail)] = target = neighbours[edge]
                    tail += seen_from[target] != k + 1
                    seen_from[target] = k + 1
            depth += 1
        for ahead in range(last - first + 1):  # the node with so many of the corridor ahead of it
            behind = last - first - ahead if lap else 0
            pairs += reached + ahead + behind
            total += distances + reached * ahead + ahead * (ahead + 1) // 2
            total += behind * (ahead + lap) + behind * (behind - 1) // 2
            longest = max(longest, ahead + farthest, ahead + lap + behind - 1 if behind else 0)
    return pairs, total, longest
