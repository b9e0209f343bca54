"""Fill a tensor with ants (the paper's Algorithm 1), exactly, without ever forming it densely.

Pheromone is counted in units of the evaporation, so that evaporating is one tick of a clock.
An entry keeps the time at which it will dry up, and is worth what is left until then; entries
that no ant has touched all dry up at the same time. A trie over the ants' paths keeps enough
sums to give the weight of each next gap (Eq. 3) in one look.
"""

from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from dynascope._core.arrays import FloatRows
from dynascope._core.execution import report_progress
from dynascope._core.kernel import kernel, subroutine
from dynascope._core.parameters import Auto, Options
from dynascope.errors import InputError
from dynascope.tensor.models.relational.tensor import (
    Entries,
    Symbolised,
    Tensor,
    all_patterns,
    require_few_entries,
)
from dynascope.tensor.models.stored import CodeRows, Codes, Matrices, Matrix, Vector

ROUND = 10_000
_MOST_AUTOMATIC_STEPS = 3_000_000
_WHEEL = 1 << 16
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MOST_UNITS = 1e9

# The columns of `_Colony.nodes`, `.sums`, `.trails` and `.counters`.
_KEY, _CHAINED, _ROW = range(3)
_DRY_TIMES, _WET, _TOUCHED = range(3)
_DRY_TIME, _VISITS, _TARGET = range(3)
_NODES, _FORKS, _ENTRIES, _CLOCK = range(4)


class AntOptions(Options):
    """The colony's settings. With evaporation, amounts are rounded to whole multiples of it."""

    steps: Annotated[int, Field(ge=1, le=10**9)] | Auto = Field(
        "auto", description="The most ants to send: by default one a window, up to 3 million."
    )
    tolerance: float = Field(
        0.0,
        ge=0,
        le=1,
        description="Stop once 10,000 ants move less than this share of the pheromone.",
    )
    initial: float = Field(0.1, ge=0, le=1e6, description="The pheromone on each entry at first.")
    deposit: float = Field(0.1, ge=1e-9, le=1e6, description="What an ant leaves on its entry.")
    evaporation: float = Field(
        0.0,
        ge=0,
        le=1e6,
        description="What every entry loses after each ant. About deposit / evaporation entries "
        "survive it.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.evaporation >= self.deposit:
            raise ValueError("evaporation must be below deposit, or no pheromone is left")
        if 0 < self.evaporation < max(self.deposit, self.initial) / _MOST_UNITS:
            raise ValueError("evaporation must be 0, or at least 1e-9 of deposit and initial")
        return self

    def steps_for(self, windows: int) -> int:
        return min(windows, _MOST_AUTOMATIC_STEPS) if self.steps == "auto" else self.steps

    def in_units(self) -> tuple[float, float]:
        """The initial amount and the deposit, in ticks of the clock."""
        if not self.evaporation:
            return self.initial / self.deposit, 1.0
        initial, deposit = np.rint(np.array([self.initial, self.deposit]) / self.evaporation)
        return initial, deposit


class _Colony(NamedTuple):
    """A trie in a chained hash table. A node's row is a fork's, or at full depth an entry's."""

    chains: Codes
    nodes: NDArray[np.int64]
    sums: Matrices  # by fork and next gap, over the entries below
    paths: CodeRows  # by entry: fork * gaps + gap at each tooth, then the symbols
    trails: Matrix  # by entry
    wheel: Codes  # by dry time, modulo its size: the first wet entry to look at then
    next_due: Codes  # by entry: the next in its list on the wheel
    counters: NDArray[np.int64]


def ant_tensor(
    data: FloatRows,
    bins: int,
    pattern_length: int,
    gaps: list[int],
    options: AntOptions,
    random: np.random.Generator,
) -> Tensor:
    """The tensor of `data`, less the background. An ant that steps on a hole leaves nothing."""
    series = Symbolised.of(data, bins)
    patterns = all_patterns(gaps, pattern_length)
    steps = options.steps_for(data.shape[1] * len(patterns))
    initial, deposit = options.in_units()
    # How many entries of the dense tensor lie below one choice of gap, at each tooth.
    teeth_left = np.arange(pattern_length - 1, 0, -1)
    cells = float(min(bins ** len(data), 10**20))
    below = cells**teeth_left * float(len(gaps)) ** (teeth_left - 1)
    rules = (np.array(gaps, np.int32), below, initial, deposit, int(options.evaporation > 0))

    distinct = min(steps, data.shape[1] * len(patterns), cells**pattern_length * len(patterns))
    colony = _found_colony(int(min(distinct, 1 << 23)), pattern_length, len(gaps), len(data))
    shares = np.zeros(0)
    for done in range(0, steps, ROUND):
        draws = random.random((min(ROUND, steps - done), pattern_length))
        colony = _with_room(colony, len(draws), pattern_length)
        _send_ants(series.symbols, data, draws, *rules, colony)
        require_few_entries(colony.counters[_ENTRIES], len(data))
        report_progress(done / steps)
        if options.tolerance and (weights := _pheromone(colony, initial)).any():
            before, shares = shares, weights / weights.sum()
            moved = np.abs(shares - np.pad(before, (0, shares.size - before.size))).sum() / 2
            if before.size and moved < options.tolerance:
                break
    return series.tensor(patterns, _entries(colony, initial, deposit, len(gaps)))


def _found_colony(entries: int, length: int, gaps: int, channels: int) -> _Colony:
    return _Colony(
        chains=np.full(2 << entries.bit_length(), -1, np.int32),
        nodes=np.zeros((0, 3), np.int64),
        sums=np.zeros((0, gaps, 3)),
        paths=np.zeros((0, 2 * length - 1), np.int32),
        trails=np.zeros((0, _TARGET + channels)),
        wheel=np.full(_WHEEL, -1, np.int32),
        next_due=np.zeros(0, np.int32),
        counters=np.zeros(4, np.int64),
    )


def _with_room(colony: _Colony, ants: int, length: int) -> _Colony:
    """The colony, with arrays that `ants` more ants cannot overfill."""
    nodes, forks, entries, _ = colony.counters
    needs = {"nodes": nodes + ants * length, "sums": forks + ants * (length - 1)}
    needs |= dict.fromkeys(["paths", "trails", "next_due"], entries + ants)
    for name, needed in needs.items():
        if len(array := getattr(colony, name)) < needed:
            larger = np.zeros((2 * needed, *array.shape[1:]), array.dtype)
            larger[: len(array)] = array
            colony = colony._replace(**{name: larger})
    return colony


def _pheromone(colony: _Colony, initial: float) -> Vector:
    """What each touched entry holds above the background."""
    dry_times = colony.trails[: colony.counters[_ENTRIES], _DRY_TIME]
    return np.maximum(dry_times - max(initial, colony.counters[_CLOCK]), 0)


def _entries(colony: _Colony, initial: float, deposit: float, gaps: int) -> Entries:
    weights = _pheromone(colony, initial) / deposit
    if weights.size and not weights.any():
        raise InputError("All pheromone has evaporated. Lower ants.evaporation.")
    wet = np.flatnonzero(weights)
    forks, symbols = np.hsplit(colony.paths[wet], [colony.paths.shape[1] // 2])
    pattern = np.ravel_multi_index(tuple(forks.T % gaps), [gaps] * forks.shape[1])
    targets = colony.trails[wet, _TARGET:] / colony.trails[wet, _VISITS, np.newaxis]
    return Entries(pattern.astype(np.int32), symbols, weights[wet], targets)


@kernel
def _send_ants(
    symbols: Codes,
    data: FloatRows,
    draws: Matrix,
    gaps: Codes,
    below: Vector,
    initial: float,
    deposit: float,
    tick: int,
    colony: _Colony,
) -> None:
    """Each row of `draws` is an ant: where it starts, then which gaps it takes."""
    chains, nodes, sums, paths, trails, wheel, next_due, counters = colony
    last = below.size
    path = np.empty(2 * last + 1, np.int32)
    running = np.empty(gaps.size)
    for ant in range(draws.shape[0]):
        clock = counters[_CLOCK]
        background = max(initial - clock, 0.0)
        time, branch, row, entry = int(draws[ant, 0] * symbols.size), -1, 0, -1
        for tooth in range(last + 1):
            if time >= symbols.size or symbols[time] < 0:
                break
            path[last + tooth] = symbols[time]
            key = (branch + 1) << 31 | symbols[time]
            chain = np.int64(np.uint64(key) * _GOLDEN >> np.uint64(36)) & (chains.size - 1)
            node = np.int64(chains[chain])
            while node >= 0 and nodes[node, _KEY] != key:
                node = nodes[node, _CHAINED]
            if node < 0:
                node, kind = counters[_NODES], _ENTRIES if tooth == last else _FORKS
                nodes[node, _KEY], nodes[node, _CHAINED] = key, chains[chain]
                nodes[node, _ROW], chains[chain] = counters[kind], node
                counters[_NODES] += 1
                counters[kind] += 1
            row = nodes[node, _ROW]
            if tooth == last:
                entry = row
                break
            total = 0.0
            for gap in range(gaps.size):
                total += sums[row, gap, _DRY_TIMES] - sums[row, gap, _WET] * clock
                total += (below[tooth] - sums[row, gap, _TOUCHED]) * background
                running[gap] = total
            draw, choice = draws[ant, tooth + 1], 0
            for gap in range(gaps.size - 1):
                choice += running[gap] <= draw * total
            if total <= 0:
                choice = int(draw * gaps.size)
            branch = path[tooth] = row * gaps.size + choice
            time += gaps[choice]
        if entry < 0:
            continue

        new = trails[entry, _VISITS] == 0
        was_wet = trails[entry, _DRY_TIME] > clock
        before = trails[entry, _DRY_TIME] if was_wet else 0.0
        dry_time = trails[entry, _DRY_TIME] = max(before, initial, clock) + deposit
        trails[entry, _VISITS] += 1
        for channel in range(data.shape[0]):
            trails[entry, _TARGET + channel] += data[channel, time]
        for tooth in range(last):
            fork, gap = divmod(path[tooth], gaps.size)
            sums[fork, gap, _DRY_TIMES] += dry_time - before
            sums[fork, gap, _WET] += not was_wet
            sums[fork, gap, _TOUCHED] += new
        if new:
            for j in range(path.size):
                paths[entry, j] = path[j]
        if tick:
            if not was_wet:
                due = int(dry_time) % _WHEEL
                next_due[entry], wheel[due] = wheel[due], entry
            counters[_CLOCK] += 1
            _retire(clock + 1, sums, paths, trails, wheel, next_due)


@subroutine
def _retire(
    clock: int, sums: Matrices, paths: CodeRows, trails: Matrix, wheel: Codes, next_due: Codes
) -> None:
    """Take the entries that dry up now out of the sums; put off those topped up meanwhile."""
    entry, wheel[clock % _WHEEL] = wheel[clock % _WHEEL], -1
    while entry >= 0:
        following, dry_time = next_due[entry], trails[entry, _DRY_TIME]
        if dry_time > clock:
            due = int(dry_time) % _WHEEL
            next_due[entry], wheel[due] = wheel[due], entry
        else:
            for tooth in range(paths.shape[1] // 2):
                fork, gap = divmod(paths[entry, tooth], sums.shape[1])
                sums[fork, gap, _DRY_TIMES] -= dry_time
                sums[fork, gap, _WET] -= 1
        entry = following
