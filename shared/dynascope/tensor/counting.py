"""Fill a tensor by counting every window of every pattern."""

import numpy as np

from dynascope.arrays import FloatRows
from dynascope.execution import report_progress
from dynascope.kernel import kernel
from dynascope.tensor.relational import (
    Entries,
    Symbolised,
    Tensor,
    all_patterns,
    require_few_entries,
)
from dynascope.tensor.stored import CodeRows, Codes, Matrix, Vector

_FIRST_ROOM = 1 << 15
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BATCH = 1_024


def count_tensor(data: FloatRows, bins: int, pattern_length: int, gaps: list[int]) -> Tensor:
    """The tensor of `data`, which has a row for each channel. Windows on a hole are skipped."""
    series = Symbolised.of(data, bins)
    patterns = all_patterns(gaps, pattern_length)
    room = min(_FIRST_ROOM, 1 << data.shape[1].bit_length())
    found: list[tuple[CodeRows, Vector, Matrix]] = []
    entries = 0
    for pattern in patterns:
        teeth = np.append(0, np.cumsum(pattern)).astype(np.int32)
        while (counted := _count_pattern(series, teeth, room)) is None:
            require_few_entries(entries + room)
            room *= 2
        found.append(counted)
        entries += counted[1].size
        require_few_entries(entries)
        report_progress(len(found) / len(patterns))
    symbols, weights, targets = (np.concatenate(part) for part in zip(*found, strict=True))
    targets /= weights[:, np.newaxis]
    pattern = np.repeat(np.arange(len(found), dtype=np.int32), [len(f[1]) for f in found])
    return series.tensor(patterns, Entries(pattern, symbols, weights, targets))


def _count_pattern(
    series: Symbolised, teeth: Codes, room: int
) -> tuple[CodeRows, Vector, Matrix] | None:
    """One pattern's distinct windows, their counts and summed targets; None if over `room`."""
    rows = np.empty((room, teeth.size), np.int32)
    counts, sums = np.zeros(room), np.zeros((room, len(series.data)))
    slots = np.full(4 * room, -1, np.int32)
    used = _tally(series.symbols, series.data, teeth, slots, rows, counts, sums)
    return None if used < 0 else (rows[:used], counts[:used], sums[:used])


@kernel
def _tally(
    symbols: Codes,
    data: FloatRows,
    teeth: Codes,
    slots: Codes,
    rows: CodeRows,
    counts: Vector,
    sums: Matrix,
) -> int:
    """Count windows in a hash table of whole rows, so that no key can overflow."""
    length, reach, mask, used = teeth.size, teeth[-1], slots.size - 1, 0
    hashes = np.empty(_BATCH, np.uint64)
    signs = np.empty(_BATCH, np.int32)
    for first in range(0, symbols.size - reach, _BATCH):
        # Hashing a batch at a time vectorises. A hole, being negative, leaves its sign.
        batch = min(_BATCH, symbols.size - reach - first)
        for i in range(batch):
            hashes[i], signs[i] = 0, 0
        for tooth in teeth:
            under = symbols[first + tooth :]
            for i in range(batch):
                hashes[i] = (hashes[i] + np.uint64(under[i])) * _GOLDEN
                signs[i] |= under[i]
        for i in range(batch):
            if signs[i] < 0:
                continue
            start = first + i
            slot = np.int64(hashes[i] >> np.uint64(33)) & mask
            row = np.int64(slots[slot])
            while row >= 0:
                differs = 0
                for j in range(length):
                    differs |= rows[row, j] ^ symbols[start + teeth[j]]
                if differs == 0:
                    break
                slot = (slot + 1) & mask
                row = slots[slot]
            if row < 0:
                if used == counts.size:
                    return -1
                row = slots[slot] = used
                used += 1
                for j in range(length):
                    rows[row, j] = symbols[start + teeth[j]]
            counts[row] += 1
            for channel in range(data.shape[0]):
                sums[row, channel] += data[channel, start + reach]
    return used
