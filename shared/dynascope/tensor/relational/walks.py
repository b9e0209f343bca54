"""New symbols from a tensor: one after another, or by ants (the paper's Algorithm 2)."""

import numpy as np
from numpy.typing import NDArray

from dynascope.kernel import kernel
from dynascope.tensor.grid import HOLE
from dynascope.tensor.relational.tensor import Tensor
from dynascope.tensor.relational.trie import Trie
from dynascope.tensor.stored import Codes, Matrix

# The n matching contexts are pooled as a product of their conditionals, raised to n ** -POOLING.
# 1 would be their geometric mean, which is too diffuse; 0 would treat them as independent.
POOLING = 0.82


def first_symbols(tensor: Tensor, random: np.random.Generator) -> Codes:
    """A past to start from: one entry drawn by weight, with holes between its teeth."""
    running = np.cumsum(tensor.weights)
    entry = np.searchsorted(running, random.random() * running[-1])
    teeth = np.append(0, np.cumsum(tensor.patterns[tensor.pattern[entry]]))
    past = np.full(tensor.memory + 1, HOLE, np.int32)
    past[teeth - teeth[-1] - 1] = tensor.symbols[entry]
    return past[1:]


def walk_on(tensor: Tensor, past: Codes, steps: int, random: np.random.Generator) -> Codes:
    """`steps` more symbols, each drawn from all the stored contexts that match its past."""
    origin = np.array([past.size])
    symbols, _ = _run(tensor, past, origin, random.random((1, steps)), False, 0)
    return symbols.ravel()


def sample_paths(
    tensor: Tensor, history: Codes, origins: NDArray[np.int64], draws: Matrix, greedy: bool
) -> NDArray[np.float64]:
    """Values by origin, path, step and channel. A greedy path takes the heaviest entry."""
    _, values = _run(tensor, history, origins, draws, greedy, tensor.means.shape[1])
    return values


def walk_ants(
    tensor: Tensor, past: Codes, steps: int, random: np.random.Generator, ant_range: int
) -> Codes:
    """`steps` more symbols, left by ants that each travel at most `ant_range` samples."""
    path = np.append(past, np.full(steps + tensor.memory, HOLE, np.int32))
    # Each position takes one draw to fill, and starts at most one ant, which wastes at most one.
    draws = random.random(2 * (steps + tensor.memory))
    _ants(tensor.trie, path, past.size, past.size + steps, ant_range, draws)
    return path[past.size : past.size + steps]


def _run(
    tensor: Tensor,
    history: Codes,
    origins: NDArray[np.int64],
    draws: Matrix,
    greedy: bool,
    channels: int,
) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """Symbols by origin, path and step; and their values in the first `channels` channels."""
    symbols = np.empty((origins.size, *draws.shape), np.int32)
    values = np.zeros((*symbols.shape, channels))
    sizes = (tensor.memory, len(tensor.patterns), len(tensor.cells))
    _sequential(tensor.trie, *sizes, history, origins, draws, greedy, symbols, values)
    return symbols, values


@kernel
def _child(first_child: Codes, node_symbol: Codes, branch: int, symbol: np.int32) -> int:
    """The node that `symbol` leads to along `branch`, or -1."""
    node = np.int64(first_child[branch])
    count = first_child[branch + 1] - node
    if count == 0:
        return -1
    while count > 1:
        half = count >> 1
        node += half * (node_symbol[node + half] <= symbol)
        count -= half
    return int(node) if node_symbol[node] == symbol else -1


@kernel
def _sequential(
    trie: Trie,
    memory: int,
    patterns: int,
    alphabet: int,
    history: Codes,
    origins: NDArray[np.int64],
    draws: Matrix,
    greedy: bool,
    symbols: NDArray[np.int32],
    values: NDArray[np.float64],
) -> None:
    depth, gaps, first_child, node_symbol, first, outcome, weight, score, target = trie
    path = np.empty(memory + draws.shape[1], np.int32)
    # The matching nodes of each level in turn, and where in the path their oldest tooth lies.
    nodes, places = (
        np.zeros(depth * patterns + 1, np.int64),
        np.zeros(depth * patterns + 1, np.int64),
    )
    scores, heaviest = np.zeros(alphabet), np.zeros(alphabet, np.int64)
    proposed = np.empty(alphabet + 1, np.int64)
    for run in range(origins.size * draws.shape[0]):
        number, walker = divmod(run, draws.shape[0])
        for i in range(memory):
            time = origins[number] - memory + i
            path[i] = history[time] if time >= 0 else HOLE
        for step in range(draws.shape[1]):
            places[0], start, stop = memory + step, 0, 1
            for _ in range(depth):
                found = stop
                for i in range(start, stop):
                    for gap in range(gaps.size):
                        place = places[i] - gaps[gap]
                        if place >= 0:
                            branch = nodes[i] * gaps.size + gap
                            node = _child(first_child, node_symbol, branch, path[place])
                            if node >= 0:
                                nodes[found], places[found] = node, place
                                found += 1
                if found == stop:
                    break
                start, stop = stop, found

            count = 0
            for i in range(start, stop):
                for entry in range(first[nodes[i]], first[nodes[i] + 1]):
                    symbol = outcome[entry]
                    if scores[symbol] == 0:
                        proposed[count], heaviest[symbol], scores[symbol] = symbol, entry, 1.0
                        count += 1
                    scores[symbol] += score[entry]
                    if weight[entry] > weight[heaviest[symbol]]:
                        heaviest[symbol] = entry

            best, top = proposed[0], 0.0
            for i in range(count):
                merit = weight[heaviest[proposed[i]]] if greedy else scores[proposed[i]]
                if merit > top:
                    best, top = proposed[i], merit
            if not greedy:
                sharpness, total = (stop - start) ** -POOLING, 0.0
                for i in range(count):
                    total += np.exp(sharpness * (scores[proposed[i]] - top))
                    scores[proposed[i]] = total
                for i in range(count):
                    if scores[proposed[i]] > draws[walker, step] * total:
                        best = proposed[i]
                        break
            for i in range(count):
                scores[proposed[i]] = 0
            path[memory + step] = symbols[number, walker, step] = best
            if values.size == 0:
                continue
            # Each context that proposed the symbol has seen where in its cell the value falls.
            value, voters = values[number, walker, step], 0
            for i in range(start, stop):
                for entry in range(first[nodes[i]], first[nodes[i] + 1]):
                    if outcome[entry] == best:
                        voters += 1
                        for channel in range(value.size):
                            value[channel] += target[entry, channel]
            for channel in range(value.size):
                value[channel] /= voters


@kernel
def _ants(trie: Trie, path: Codes, start: int, stop: int, ant_range: int, draws: Matrix) -> None:
    depth, gaps, first_child, node_symbol, first, outcome, weight, _, _ = trie
    teeth = np.empty(depth, np.int64)  # the ant's last positions, newest first
    nodes = np.empty(gaps.size, np.int64)
    drawn = 0
    for hole in range(start, stop):
        if path[hole] != HOLE:
            continue
        for i in range(depth):
            teeth[i] = hole - 1 - i
        # An ant retires at a dead end or on a filled position. If it jumped over the hole, one
        # last move fills that at gap 1, from as much of the context as is stored.
        mending = False
        while not (mending and path[hole] != HOLE):
            total = 0.0
            for choice in range(gaps.size):
                node, gap = 0, choice
                for i in range(depth):
                    branch = node * gaps.size + gap
                    deeper = _child(first_child, node_symbol, branch, path[teeth[i]])
                    if deeper < 0:
                        node = node if mending else -1
                        break
                    node, gap = deeper, 0
                    while i + 1 < depth and gap + 1 < gaps.size:
                        if gaps[gap] == teeth[i] - teeth[i + 1]:
                            break
                        gap += 1
                nodes[choice] = node = -1 if mending and choice > 0 else node
                if node >= 0:
                    for entry in range(first[node], first[node + 1]):
                        total += weight[entry]

            place, symbol, left = -1, HOLE, draws[drawn] * total
            for choice in range(gaps.size):
                if nodes[choice] >= 0:
                    for entry in range(first[nodes[choice]], first[nodes[choice] + 1]):
                        if left >= 0:
                            place, symbol = teeth[0] + gaps[choice], outcome[entry]
                        left -= weight[entry]
            drawn += total > 0
            moved = place >= 0 and path[place] == HOLE
            if moved:
                path[place] = symbol
                for i in range(depth - 1, 0, -1):
                    teeth[i] = teeth[i - 1]
                teeth[0] = place
            if not moved or place >= stop or place - hole + 1 >= ant_range:
                mending = True
                for i in range(depth):
                    teeth[i] = hole - 1 - i
