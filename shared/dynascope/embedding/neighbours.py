"""Nearest neighbours among states, leaving out those that are merely close in time.

A general k-d tree must fetch more neighbours than a Theiler window or a heap of duplicates can
hide, and then discard them. This one applies both rules as it searches.
"""

from typing import NamedTuple

import numpy as np

from dynascope.arrays import FloatRows, Floats, IntegerRows, Integers
from dynascope.embedding.states import Metric
from dynascope.kernel import kernel

_LEAF = 16
# The columns of the table of nodes. A node's second child follows its first.
_START, _STOP, _CHILD = 0, 1, 2


class Neighbours(NamedTuple):
    """One row for each query, nearest first. Where there are too few: -1 and infinity."""

    indices: IntegerRows
    distances: FloatRows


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
    nodes, boxes = _build(points, order)
    places = np.empty_like(order)
    places[order] = everyone
    # Queries go in the tree's order, so that each finds its nodes in the cache.
    turns = order if queries is None else np.argsort(places[asked])
    squared = metric == "euclidean"
    floor = -1.0 if farther_than is None else float(farther_than) ** (2 if squared else 1)
    when = order if times is None else np.asarray(times, np.int64)[order]
    rules = (max(int(theiler), 1), floor, squared)
    _search(points[order], when, nodes, boxes, places[asked], turns, rules, indices, distances)
    return Neighbours(
        np.where(indices < 0, -1, order[indices]), np.sqrt(distances) if squared else distances
    )


@kernel
def _build(points: FloatRows, order: Integers) -> tuple[IntegerRows, FloatRows]:
    """Halve each node's bounding box along its longest side, rearranging `order` to match."""
    size, width = points.shape
    nodes = np.empty((2 * size, 3), np.int64)
    boxes = np.empty((2 * size, 2 * width))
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
        nodes[node, _CHILD] = 0
        if stop - start > _LEAF and widest > 0:
            split = start
            for i in range(start, stop):  # swapping every time is faster than a branch
                row = order[i]
                order[i], order[split] = order[split], row
                split += points[row, longest] <= cut
            nodes[node, _CHILD] = made
            nodes[made, _START], nodes[made, _STOP] = start, split
            nodes[made + 1, _START], nodes[made + 1, _STOP] = split, stop
            made += 2
        node += 1
    return nodes[:made], boxes[:made]


@kernel
def _search(
    points: FloatRows,
    times: Integers,
    nodes: IntegerRows,
    boxes: FloatRows,
    queries: Integers,
    turns: Integers,
    rules: tuple[int, float, bool],
    indices: IntegerRows,
    distances: FloatRows,
) -> None:
    theiler, floor, squared = rules
    width, last = points.shape[1], indices.shape[1] - 1
    pending = np.empty(len(nodes) + 1, np.int64)
    gaps: Floats = np.empty(len(nodes) + 1)
    for turn in turns:
        query = queries[turn]
        pending[0], gaps[0], waiting, worst = 0, 0.0, 1, np.inf
        while waiting:
            waiting -= 1
            node, gap = pending[waiting], gaps[waiting]
            if gap >= worst:
                continue
            child = nodes[node, _CHILD]
            if child:
                first = second = 0.0
                for axis in range(width):
                    x = points[query, axis]
                    one = max(boxes[child, axis] - x, x - boxes[child, width + axis], 0.0)
                    two = max(boxes[child + 1, axis] - x, x - boxes[child + 1, width + axis], 0.0)
                    first = first + one * one if squared else max(first, one)
                    second = second + two * two if squared else max(second, two)
                nearer = int(second < first)
                pending[waiting], gaps[waiting] = child + 1 - nearer, max(first, second)
                pending[waiting + 1], gaps[waiting + 1] = child + nearer, min(first, second)
                waiting += 2
                continue

            start, stop = nodes[node, _START], nodes[node, _STOP]
            # Only equal points make a larger leaf. Each query enters it at another place,
            # or one of them would be everyone's neighbour.
            equal = stop - start > _LEAF
            if equal and gap <= floor:
                continue
            other = start + (turn * 40_503) % (stop - start) if equal else start
            for _visit in range(stop - start):
                distance = 0.0
                for axis in range(width):
                    step = abs(points[np.uint64(other), axis] - points[np.uint64(query), axis])
                    distance = distance + step * step if squared else max(distance, step)
                if floor < distance < worst and abs(times[other] - times[query]) >= theiler:
                    rank = last
                    while rank and distances[turn, rank - 1] > distance:
                        distances[turn, rank] = distances[turn, rank - 1]
                        indices[turn, rank] = indices[turn, rank - 1]
                        rank -= 1
                    distances[turn, rank], indices[turn, rank] = distance, other
                    worst = distances[turn, last]
                    if worst <= gap:
                        break
                other = other + 1 if other + 1 < stop else start
