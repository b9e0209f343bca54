"""Fill a tensor by counting every window of every pattern.

Windows are grouped by one tooth after another, with counting sorts that patterns with the same
first gaps share. No key is ever packed, so none can overflow.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynascope.arrays import FloatRows
from dynascope.execution import report_progress
from dynascope.kernel import kernel
from dynascope.tensor.relational.tensor import (
    Entries,
    Symbolised,
    Tensor,
    all_patterns,
    most_entries,
    require_few_entries,
)
from dynascope.tensor.stored import CodeRows, Matrix, Vector

# Unsigned, so that the kernels' indexing need not allow for negative numbers.
Indices = NDArray[np.uint32]
_NO_ROW = np.uint32(2**32 - 1)


class _Groups(NamedTuple):
    """The starts of windows, with those that agree on all teeth so far side by side."""

    starts: Indices
    numbers: Indices


def count_tensor(data: FloatRows, bins: int, pattern_length: int, gaps: list[int]) -> Tensor:
    """The tensor of `data`, which has a row for each channel. Windows on a hole are skipped."""
    series, (channels, length) = Symbolised.of(data, bins), data.shape
    patterns, alphabet = all_patterns(gaps, pattern_length), len(series.cells)
    # Holes, and the times past the end, take one more symbol.
    symbols = np.full(length + (pattern_length - 1) * max(gaps), alphabet, np.uint32)
    np.minimum(series.symbols.view(np.uint32), alphabet, out=symbols[:length])

    # Pages of these that are never written take no memory.
    room = min(length * len(patterns), most_entries(channels) + length)
    rows, pattern = np.empty((room, pattern_length), np.int32), np.empty(room, np.int32)
    counts, targets = np.empty(room), np.empty((room, channels))
    used, all_starts = 0, _Groups(np.arange(length, dtype=np.uint32), np.zeros(length, np.uint32))
    windows = _grouped(symbols, alphabet, all_starts, [0], gaps, pattern_length)
    scratch = np.empty((2, length), np.uint32)
    for number, (teeth, groups) in enumerate(windows):
        free = (rows[used:], counts[used:], targets[used:])
        found = _tally(symbols, alphabet, data, np.array(teeth, np.uint32), *groups, scratch, *free)
        pattern[used : used + found] = number
        used += found
        require_few_entries(used, channels)
        report_progress((number + 1) / len(patterns))
    return series.tensor(patterns, Entries(*(a[:used] for a in (pattern, rows, counts, targets))))


def _grouped(
    symbols: Indices, alphabet: int, groups: _Groups, teeth: list[int], gaps: list[int], length: int
) -> Iterator[tuple[list[int], _Groups]]:
    """Each pattern that begins with `teeth`, and its windows grouped by all but its last tooth."""
    if len(teeth) == length:
        yield teeth, groups
        return
    finer = _Groups(*(np.empty_like(array) for array in groups))
    kept = _refine(symbols[teeth[-1] :], alphabet, *groups, *finer)
    finer = _Groups(*(array[:kept] for array in finer))
    for gap in gaps:
        yield from _grouped(symbols, alphabet, finer, [*teeth, teeth[-1] + gap], gaps, length)


@kernel
def _refine(
    symbols: Indices,
    alphabet: int,
    starts: Indices,
    numbers: Indices,
    new_starts: Indices,
    new_numbers: Indices,
) -> int:
    """Sort stably by one more symbol, and number the groups anew. Holes sort last, and are cut."""
    places, seen = np.zeros(alphabet + 2, np.uint32), np.empty(starts.size, np.uint32)
    for i in range(starts.size):
        symbol = seen[i] = symbols[starts[i]]
        places[symbol + np.uint32(1)] += 1
    for symbol in range(alphabet):
        places[symbol + 1] += places[symbol]
    for i in range(starts.size):
        place = places[seen[i]]
        places[seen[i]] += 1
        new_starts[place], new_numbers[place] = starts[i], numbers[i]
    number, first = 0, np.uint32(0)
    for symbol in range(alphabet):
        before = -1
        for place in range(first, places[symbol]):
            number += new_numbers[place] != before
            before, new_numbers[place] = new_numbers[place], number
        first = places[symbol]
    return int(first)


@kernel
def _tally(
    symbols: Indices,
    alphabet: int,
    data: FloatRows,
    teeth: Indices,
    starts: Indices,
    numbers: Indices,
    scratch: Indices,
    rows: CodeRows,
    counts: Vector,
    targets: Matrix,
) -> int:
    """Make a row for each last symbol of each group. Whether one is new is not worth a branch."""
    last = symbols[teeth[-1] :]
    group_of, row_of = np.zeros(alphabet, np.uint32), np.zeros(alphabet, np.uint32)
    row_at, sample, used = scratch[0], scratch[1], np.uint64(0)
    for i in range(starts.size):
        symbol, row_at[i] = last[starts[i]], _NO_ROW
        if symbol != alphabet:
            new = np.uint64(group_of[symbol] != numbers[i])
            own = max(np.uint64(row_of[symbol]), new * used)
            group_of[symbol], row_of[symbol] = numbers[i], own
            row_at[i], sample[own] = own, starts[i]
            used += new
    for j in range(teeth.size):
        tooth = symbols[teeth[j] :]
        for row in range(used):
            rows[row, j] = tooth[sample[row]]
    for channel in range(data.shape[0]):
        values, sums = data[channel, teeth[-1] :], targets[:, channel]
        for row in range(used):
            sums[row] = counts[row] = 0
        for i in range(starts.size):
            place = row_at[i]
            if place != _NO_ROW:
                sums[place] += values[starts[i]]
                counts[place] += 1
        for row in range(used):
            sums[row] /= counts[row]
    return int(used)
