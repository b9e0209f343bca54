"""Sequential sampling from a tensor, by logarithmic pooling of all contexts that match the past."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynascope._core.kernel import borrowing_kernel, subroutine
from dynascope.tensor.models.grid import HOLE
from dynascope.tensor.models.relational import trie as tries
from dynascope.tensor.models.relational.trie import Trie
from dynascope.tensor.models.stored import Codes, Matrix, Paths, Times, Vector

if TYPE_CHECKING:
    from dynascope.tensor.models.relational.tensor import Tensor

# The n matching contexts are pooled as a product of their conditionals, raised to n ** -POOLING.
# 1 would be their geometric mean, which is too diffuse; 0 would treat them as independent.
POOLING = 0.82

_START, _STOP, _COUNT = range(3)


class _Choices(NamedTuple):
    """What may follow one past."""

    ends: Times  # where the longest contexts start and stop in `nodes`; how many are `proposed`
    nodes: Times  # the matching contexts, level by level
    places: Times  # where in the path each one's oldest tooth lies
    proposed: Times  # the symbols that have followed the longest ones
    odds: Vector  # for each of those
    merits: Vector  # by symbol; all 0 between uses


def first_symbols(tensor: "Tensor", random: np.random.Generator) -> Codes:
    """A past to start from: one entry drawn by weight, with holes between its teeth."""
    running = np.cumsum(tensor.weights)
    entry = np.searchsorted(running, random.random() * running[-1])
    teeth = np.append(0, np.cumsum(tensor.patterns[tensor.pattern[entry]]))
    past = np.full(tensor.memory + 1, HOLE, np.int32)
    past[teeth - teeth[-1] - 1] = tensor.symbols[entry]
    return past[1:]


def walk_on(tensor: "Tensor", past: Codes, steps: int, random: np.random.Generator) -> Codes:
    """`steps` more symbols, each drawn from all the stored contexts that match its past."""
    origin = np.array([past.size])
    symbols, _ = _run(tensor, past, origin, random.random((1, steps)), False, 0)
    return symbols.ravel()


def sample_paths(
    tensor: "Tensor", history: Codes, origins: Times, draws: Matrix, greedy: bool
) -> Paths:
    """Values by origin, path, step and channel. A greedy path takes the heaviest entry."""
    _, values = _run(tensor, history, origins, draws, greedy, tensor.means.shape[1])
    return values


def _run(
    tensor: "Tensor",
    history: Codes,
    origins: Times,
    draws: Matrix,
    greedy: bool,
    channels: int,
) -> tuple[NDArray[np.int32], Paths]:
    """Symbols by origin, path and step; and their values in the first `channels` channels."""
    symbols = np.empty((origins.size, *draws.shape), np.int32)
    values = np.zeros((*symbols.shape, channels))
    path = np.empty(tensor.memory + draws.shape[1], np.int32)
    # All walkers from one origin have the same choices at first, so those are kept apart.
    scratch = (path, _room_for_choices(tensor), _room_for_choices(tensor))
    _sequential(tensor.trie, history, origins, draws, greedy, *scratch, symbols, values)
    return symbols, values


def _room_for_choices(tensor: "Tensor") -> _Choices:
    nodes, alphabet = tensor.patterns.size + 1, len(tensor.cells)
    return _Choices(
        ends=np.zeros(3, np.int64),
        nodes=np.zeros(nodes, np.int64),
        places=np.zeros(nodes, np.int64),
        proposed=np.zeros(alphabet, np.int64),
        odds=np.zeros(alphabet),
        merits=np.zeros(alphabet),
    )


@borrowing_kernel
def _sequential(
    trie: Trie,
    history: Codes,
    origins: Times,
    draws: Matrix,
    greedy: bool,
    path: Codes,
    first_choices: _Choices,
    later_choices: _Choices,
    symbols: NDArray[np.int32],
    values: Paths,
) -> None:
    memory = path.size - draws.shape[1]
    for number in range(origins.size):
        for i in range(memory):
            time = origins[number] - memory + i
            path[i] = history[time] if time >= 0 else HOLE
        for walker in range(draws.shape[0]):
            for step in range(draws.shape[1]):
                choices = later_choices if step else first_choices
                if step or not walker:
                    _match_contexts(trie, path, memory + step, choices)
                    _pool_outcomes(trie, choices, greedy)
                symbol = _draw(choices, draws[walker, step], greedy)
                path[memory + step] = symbols[number, walker, step] = symbol
                if values.size:
                    _place_in_cell(trie, choices, symbol, values[number, walker, step])


@subroutine
def _match_contexts(trie: Trie, path: Codes, time: int, choices: _Choices) -> None:
    """Find the longest stored contexts that match the path before `time`, level by level."""
    gaps, nodes, places = trie.gaps, choices.nodes, choices.places
    places[0], start, stop = time, 0, 1
    for _ in range(trie.depth):
        found = stop
        for i in range(start, stop):
            for gap in range(gaps.size):
                place, branch = places[i] - gaps[gap], nodes[i] * gaps.size + gap
                if place >= 0:
                    node = tries.find(trie.first_child, trie.node_symbol, branch, path[place])
                    if node >= 0:
                        nodes[found], places[found] = node, place
                        found += 1
        if found == stop:
            break
        start, stop = stop, found
    choices.ends[_START], choices.ends[_STOP] = start, stop


@subroutine
def _pool_outcomes(trie: Trie, choices: _Choices, greedy: bool) -> None:
    """List the symbols that follow the contexts: with running odds, or their heaviest weights."""
    ends, nodes, _, proposed, odds, merits = choices
    count, top, total = 0, 0.0, 0.0
    for node in nodes[ends[_START] : ends[_STOP]]:
        for entry in range(trie.first_outcome[node], trie.first_outcome[node + 1]):
            symbol = np.uint64(trie.outcome_symbol[np.uint64(entry)])
            merit = merits[symbol]
            if merit == 0:
                proposed[count], merit = symbol, 0.0 if greedy else 1.0
                count += 1
            if greedy:
                merits[symbol] = max(merit, trie.outcome_weight[entry])
            else:
                merits[symbol] = merit + trie.outcome_score[np.uint64(entry)]
    for i in range(count):
        odds[i], merits[proposed[i]] = merits[proposed[i]], 0.0
        top = max(top, odds[i])
    if not greedy:
        sharpness = (ends[_STOP] - ends[_START]) ** -POOLING
        for i in range(count):
            odds[i] = total = total + np.exp(sharpness * (odds[i] - top))
    ends[_COUNT] = count


@subroutine
def _draw(choices: _Choices, draw: float, greedy: bool) -> int:
    odds, last, chosen = choices.odds, choices.ends[_COUNT] - 1, 0
    for i in range(last):
        if greedy:
            chosen = i + 1 if odds[i + 1] > odds[chosen] else chosen
        else:
            chosen += odds[i] <= draw * odds[last]
    return int(choices.proposed[chosen])


@subroutine
def _place_in_cell(trie: Trie, choices: _Choices, symbol: int, value: Vector) -> None:
    """Each context that proposed the symbol has seen where in its cell the value falls."""
    voters = 0
    for node in choices.nodes[choices.ends[_START] : choices.ends[_STOP]]:
        entry = tries.find(trie.first_outcome, trie.outcome_symbol, node, np.int32(symbol))
        if entry >= 0:
            voters += 1
            for channel in range(value.size):
                value[channel] += trie.outcome_target[entry, channel]
    for channel in range(value.size):
        value[channel] /= voters
