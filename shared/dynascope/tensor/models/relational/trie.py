"""The index that a tensor is read through: a trie that runs backwards from the target.

A node stands for a context: the gaps and symbols that lead to it, newest first. Nodes short of
the full depth hold marginals, which a reader falls back on when no full context matches.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynascope._core.kernel import subroutine
from dynascope.tensor.models.grid import rank, sums_by
from dynascope.tensor.models.stored import CodeRows, Codes, Matrix, Vector

# Keeps one context that never saw a symbol from vetoing it.
_PROBABILITY_FLOOR = 1e-4


class Trie(NamedTuple):
    """Node 0 is the root. Nodes are numbered so that siblings are adjacent and sorted."""

    depth: int
    gaps: Codes
    first_child: Codes  # by node * len(gaps) + the gap's index
    node_symbol: Codes
    first_outcome: Codes  # by node
    outcome_symbol: Codes
    outcome_weight: Vector
    outcome_score: Vector  # the log of its probability in its context, above the floor's
    outcome_target: Matrix


def build_trie(
    symbols: CodeRows, gaps: CodeRows, weights: Vector, targets: Matrix, alphabet: int
) -> Trie:
    """Index entries, given with the oldest symbol and gap first."""
    distinct_gaps = np.flatnonzero(np.bincount(gaps.ravel())).astype(np.int32)
    gap_index = np.zeros(distinct_gaps[-1] + 1, np.int64)
    gap_index[distinct_gaps] = np.arange(distinct_gaps.size)
    depth, branches = gaps.shape[1], distinct_gaps.size

    # Going down: which node of each level every entry belongs to.
    levels = [np.zeros(1, np.int64)]
    nodes: NDArray[Any] = np.zeros(len(symbols), np.int32)
    for tooth in reversed(range(depth)):
        keys = (nodes * np.int64(branches) + gap_index[gaps[:, tooth]]) * alphabet
        level, nodes = rank(keys + symbols[:, tooth], levels[-1].size * branches * alphabet)
        levels.append(level)
    starts = np.cumsum([0, *(level.size for level in levels)])

    # Going up: each level's outcomes are sums over those of the level below, which are few.
    outcomes, sums = [], []
    last, summed = symbols[:, -1], np.vstack([weights, targets.T * weights])
    for number in reversed(range(depth + 1)):
        keys, places = rank(nodes * np.int64(alphabet) + last, levels[number].size * alphabet)
        summed = sums_by(places, summed, keys.size).T
        nodes, last = np.divmod(keys, alphabet)
        outcomes.append(np.vstack([nodes + starts[number], last]))
        sums.append(summed)
        nodes = (levels[number] // (branches * alphabet))[nodes]
    owner, outcome_symbol = np.hstack(outcomes[::-1])
    weight, *target_sums = np.ascontiguousarray(np.hstack(sums[::-1]))

    branch = [level // alphabet + starts[n] * branches for n, level in enumerate(levels[1:])]
    probability = weight / np.bincount(owner, weight)[owner]
    return Trie(
        depth=depth,
        gaps=distinct_gaps,
        first_child=_offsets(np.concatenate(branch), starts[depth] * branches) + np.int32(1),
        node_symbol=(np.concatenate(levels) % alphabet).astype(np.int32),
        first_outcome=_offsets(owner, starts[-1]),
        outcome_symbol=outcome_symbol.astype(np.int32),
        outcome_weight=weight,
        outcome_score=np.log(1 + probability / _PROBABILITY_FLOOR),
        outcome_target=np.column_stack([column / weight for column in target_sums]),
    )


def _offsets(sorted_owners: Codes, owners: int) -> Codes:
    """Where each owner's items start, and where the last one's end."""
    return np.append(0, np.cumsum(np.bincount(sorted_owners, minlength=owners))).astype(np.int32)


@subroutine
def find(offsets: Codes, symbols: Codes, owner: int, symbol: np.int32) -> int:
    """Where `symbol` is among the owner's, or -1: a branch's child, or a node's outcome."""
    place = np.int64(offsets[owner])
    count = offsets[owner + 1] - place
    if count == 0:
        return -1
    while count > 1:
        half = count >> 1
        place += half * (symbols[place + half] <= symbol)
        count -= half
    return int(place) if symbols[place] == symbol else -1
