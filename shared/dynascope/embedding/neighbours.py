"""Nearest neighbours by a k-d tree (Friedman, Bentley and Finkel 1977), with a Theiler window.

A general k-d tree must fetch more neighbours than a Theiler window or a heap of duplicates can
hide, and then discard them. This one applies both rules as it searches.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dynascope._core.arrays import FloatRows, Floats, IntegerRows, Integers
from dynascope._core.kernel import borrowing_kernel, kernel, subroutine
from dynascope.embedding.states import Metric, delay_vectors
from dynascope.signal.sampling import spread_indices

_LEAF_SIZE = 16
# The columns of the table of nodes. A node's second child follows its first.
_START, _STOP, _CHILD, _PARENT, _AXIS = range(5)
# The table of nodes, each node's bounding box and cut, and the leaf at each place of the order.
_Tree = tuple[IntegerRows, FloatRows, Floats, Integers]
# The Theiler window, the distance to exceed, and whether distances are sums of squares.
_Rules = tuple[int, float, bool]


class Neighbours(NamedTuple):
    """One row for each query, nearest first. Where there are too few: -1 and infinity."""

    indices: IntegerRows
    distances: FloatRows


def nearest_states(
    values: Floats, delays: Sequence[int], times: Integers, most_queries: int, **rules: Any
) -> tuple[Integers, IntegerRows, FloatRows]:
    """The nearest neighbours of up to `most_queries` of the states at `times`, among them all.

    Gives the times of the queried states that have a neighbour; the times of their neighbours, or
    -1; and the distances. `rules` go to `nearest_neighbours`.
    """
    queries = spread_indices(len(times), most_queries)
    indices, distances = nearest_neighbours(
        delay_vectors(values, delays, times),
        queries=queries if len(queries) < len(times) else None,
        times=times,
        **rules,
    )
    kept = np.flatnonzero(indices[:, 0] >= 0)
    return times[queries[kept]], np.where(indices < 0, -1, times[indices])[kept], distances[kept]


def nearest_neighbours(
    points: FloatRows,
    *,
    count: int = 1,
    queries: Integers | None = None,
    times: Integers | None = None,
    theiler: int = 0,
    farther_than: float | None = None,
    metric: Metric = "euclidean",
) -> Neighbours:
    """The `count` nearest other rows of `points`, which hold no NaN, to each queried row.

    Args:
        queries: The rows to find neighbours for; all by default.
        times: When each row occurred; its position by default.
        theiler: Rows fewer than this many steps apart in time are not neighbours.
        farther_than: Neighbours must be more distant than this. 0 skips exact duplicates.
    """
    everyone = np.arange(len(points))
    asked = everyone if queries is None else np.asarray(queries, np.int64)
    indices = np.full((len(asked), count), -1)
    distances = np.full((len(asked), count), np.inf)
    if len(points) == 0:
        return Neighbours(indices, distances)

    points = np.ascontiguousarray(points, np.float64)
    order = everyone.copy()
    tree = _build(points, order)
    places = np.empty_like(order)
    places[order] = everyone
    # Queries go in the tree's order, so that each finds its nodes in the cache.
    turns = order if queries is None else np.argsort(places[asked])
    squared = metric == "euclidean"
    floor = -1.0 if farther_than is None else float(farther_than) ** (2 if squared else 1)
    when = order if times is None else np.asarray(times, np.int64)[order]
    rules = (max(int(theiler), 1), floor, squared)
    stack = np.empty(len(points) + 1, np.int64), np.empty(len(points) + 1)
    _search(points[order], when, tree, places[asked], turns, rules, stack, indices, distances)
    return Neighbours(
        np.where(indices < 0, -1, order[indices]), np.sqrt(distances) if squared else distances
    )


@kernel
def _build(points: FloatRows, order: Integers) -> _Tree:
    """Halve each node's bounding box along its longest side, rearranging `order` to match."""
    size, width = points.shape
    nodes = np.empty((2 * size, 5), np.int64)
    boxes, cuts = np.empty((2 * size, 2 * width)), np.empty(2 * size)
    leaves = np.empty(size, np.int64)
    nodes[0, _START], nodes[0, _STOP] = 0, size
    node, made = 0, 1
    while node < made:
        start, stop = nodes[node, _START], nodes[node, _STOP]
        longest, widest, cut = 0, 0.0, 0.0
        for axis in range(width):
            low, high = np.inf, -np.inf
            for i in range(start, stop):
                value = points[np.uint64(order[i]), axis]
                low, high = min(low, value), max(high, value)
            boxes[node, axis], boxes[node, width + axis] = low, high
            if high - low > widest:
                middle = 0.5 * (low + high)
                longest, widest, cut = axis, high - low, middle if middle < high else low
        nodes[node, _CHILD], nodes[node, _AXIS], cuts[node] = 0, longest, cut
        if stop - start > _LEAF_SIZE and widest > 0:
            split = start
            for i in range(start, stop):  # swapping every time is faster than a branch
                row = order[i]
                order[i], order[split] = order[split], row
                split += points[row, longest] <= cut
            nodes[node, _CHILD] = made
            nodes[made, _START], nodes[made, _STOP] = start, split
            nodes[made + 1, _START], nodes[made + 1, _STOP] = split, stop
            nodes[made, _PARENT] = nodes[made + 1, _PARENT] = node
            made += 2
        else:
            for i in range(start, stop):
                leaves[i] = node
        node += 1
    return nodes[:made], boxes, cuts, leaves


@borrowing_kernel
def _search(
    points: FloatRows,
    times: Integers,
    tree: _Tree,
    queries: Integers,
    turns: Integers,
    rules: _Rules,
    stack: tuple[Integers, Floats],
    indices: IntegerRows,
    distances: FloatRows,
) -> None:
    """Start in the query's own leaf and climb, looking across each cut that is near enough.

    `turns` is the order in which to take the queries. `stack` holds the nodes still to search,
    and their distances.
    """
    nodes, boxes, cuts, leaves = tree
    (pending, gaps), squared = stack, rules[2]
    for turn in turns:
        query = queries[turn]
        point, searched = points[query], leaves[query]
        pending[0], gaps[0], waiting, worst = searched, 0.0, 1, np.inf
        while waiting:
            waiting -= 1
            node, gap = np.uint64(pending[waiting]), gaps[waiting]
            child = nodes[node, _CHILD]
            if gap < worst and child:
                first = _box_distance(point, boxes[np.uint64(child)], squared)
                second = _box_distance(point, boxes[np.uint64(child + 1)], squared)
                nearer = int(second < first)
                pending[waiting], gaps[waiting] = child + 1 - nearer, max(first, second)
                pending[waiting + 1], gaps[waiting + 1] = child + nearer, min(first, second)
                waiting += 2
            elif gap < worst:
                found = indices[turn], distances[turn]
                worst = _scan_leaf(points, times, query, turn, nodes[node], gap, rules, found)
            while searched and not waiting:
                parent = nodes[searched, _PARENT]
                if (
                    _with_coordinate(0.0, point[nodes[parent, _AXIS]] - cuts[parent], squared)
                    < worst
                ):
                    sibling = 2 * nodes[parent, _CHILD] + 1 - searched
                    pending[0], gaps[0], waiting = (
                        sibling,
                        _box_distance(point, boxes[sibling], squared),
                        1,
                    )
                searched = parent


@subroutine
def _scan_leaf(
    points: FloatRows,
    times: Integers,
    query: int,
    turn: int,
    leaf: Integers,
    gap: float,
    rules: _Rules,
    found: tuple[Integers, Floats],
) -> float:
    """Add a leaf's points to those found where they are nearer, and give the worst distance."""
    (theiler, floor, squared), (indices, distances) = rules, found
    start, stop, worst = leaf[_START], leaf[_STOP], float(distances[-1])
    # Only equal points make a larger leaf. Each query enters it at another place,
    # or one of them would be everyone's neighbour.
    equal = stop - start > _LEAF_SIZE
    if equal and gap <= floor:
        return worst
    other = start + (turn * 40_503) % (stop - start) if equal else start
    for _visit in range(stop - start):
        distance = 0.0
        for axis in range(points.shape[1]):
            step = points[np.uint64(other), axis] - points[np.uint64(query), axis]
            distance = _with_coordinate(distance, step, squared)
        if floor < distance < worst and abs(times[other] - times[query]) >= theiler:
            rank = len(distances) - 1
            while rank and distances[rank - 1] > distance:
                distances[rank], indices[rank] = distances[rank - 1], indices[rank - 1]
                rank -= 1
            distances[rank], indices[rank] = distance, other
            worst = distances[-1]
            if worst <= gap:
                break
        other = other + 1 if other + 1 < stop else start
    return worst


@subroutine
def _box_distance(point: Floats, box: Floats, squared: bool) -> float:
    """The least distance from `point` to a box, which holds its lows and then its highs."""
    gap = 0.0
    for axis in range(len(point)):
        step = max(box[axis] - point[axis], point[axis] - box[np.uint64(len(point) + axis)], 0.0)
        gap = _with_coordinate(gap, step, squared)
    return gap


@subroutine
def _with_coordinate(distance: float, step: float, squared: bool) -> float:
    """A distance, with the `step` in one more coordinate added."""
    return distance + step * step if squared else max(distance, abs(step))
