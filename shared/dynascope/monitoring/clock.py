"""The times of a stream: it drops late samples, learns the step, counts holes and takes rates."""

import math
from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from dynascope._core.arrays import FloatRows, Floats, Record
from dynascope._core.kernel import borrowing_kernel, subroutine
from dynascope.series import LARGEST_MAGNITUDE

# The columns of a table of samples. Each channel has its value, expected value and tolerance.
# The engine fills in what follows from scoring.
INDEX, TIME, LOCAL_TIME, HOLES, SCORE, ALARMING, VALUES = range(7)
PER_CHANNEL = 3

_LEARNT_FROM = 15  # Intervals.
_ODD_IN_A_ROW = 32  # After this many like intervals that are not the step, they are the step.
_ALIKE = 1.4  # The ratio within which two intervals differ by jitter alone.
_LONGEST_GAP = 2**30

STATE = np.dtype(
    [
        ("seen", "i8"),
        ("latest", "f8"),
        ("step", "f8"),  # NaN until there is an interval; then a guess, until it is settled.
        ("settled", "i8"),
        ("baseline_step", "f8"),
        ("intervals", "f8", _LEARNT_FROM),
        ("known", "i8"),
        ("odd_interval", "f8"),
        ("odd", "i8"),
    ]
)
COUNTER = np.dtype([("count", "f8"), ("time", "f8")])


def new_state(seen: int = 0) -> Record:
    state = np.zeros(1, STATE)
    state["seen"], state["latest"] = seen, -math.inf
    state["step"] = state["baseline_step"] = math.nan
    return state


def local_times(times: Floats, zone: str) -> Floats:
    """What a clock in `zone` read at these epoch times, as seconds."""
    # Clocks change on the quarter hour.
    quarters, places = np.unique(np.nan_to_num(times) // 900, return_inverse=True)
    local: Floats = times + np.array([_offset(zone, each) for each in quarters.tolist()])[places]
    return local


@lru_cache(maxsize=4_096)
def _offset(zone: str, quarter: float) -> float:
    moment = datetime.fromtimestamp(min(max(900 * quarter, 0), 2e11), UTC)
    offset = moment.astimezone(ZoneInfo(zone)).utcoffset()
    return offset.total_seconds() if offset else 0.0


@borrowing_kernel
def admit(
    clock: Record, counters: Record, values: FloatRows, times: Floats, table: FloatRows
) -> tuple[int, int, bool]:
    """Write the samples that are later than all before them to `table`, until a step is settled.

    Returns the samples taken, the rows written, and whether the step is now settled anew. With a
    record in `counters` for each channel, a value is replaced by its rise in one step.
    """
    state, rows = clock[0], 0
    for i in range(len(values)):
        time, holes, is_settling = times[i], 0, False
        if time <= state.latest:
            continue
        if not math.isnan(time):
            if state.latest > -math.inf:
                is_settling = _learn_step(state, time - state.latest)
                holes = _holes(state, time - state.latest)
            state.latest = time
        row = table[rows]
        row[INDEX], row[TIME], row[LOCAL_TIME], row[HOLES] = state.seen, time, time, holes
        for k in range(values.shape[1]):
            value = values[i, k] if abs(values[i, k]) <= LARGEST_MAGNITUDE else math.nan
            if len(counters):
                value = _rise(counters[k], value, time, holes, state.step)
            row[VALUES + PER_CHANNEL * k] = value
        state.seen, rows = state.seen + 1, rows + 1
        if is_settling:
            return i + 1, rows, True
    return len(values), rows, False


@subroutine
def _learn_step(state: Record, interval: float) -> bool:
    if state.settled:
        if _are_alike(interval, state.step):
            state.odd = 0
        elif state.odd and _are_alike(interval, state.odd_interval):
            state.odd += 1
            state.odd_interval += (interval - state.odd_interval) / state.odd
        else:
            state.odd, state.odd_interval = 1, interval
        if state.odd < _ODD_IN_A_ROW:
            return False
        state.step, state.odd = state.odd_interval, 0
        return True

    # The step is the mean of the largest group of like intervals, in which jitter cancels.
    state.intervals[state.known], state.known = interval, state.known + 1
    most = 0
    for i in range(state.known):
        count, total = 0, 0.0
        for j in range(state.known):
            if state.intervals[i] / 1.7 < state.intervals[j] < state.intervals[i] * 1.7:
                count, total = count + 1, total + state.intervals[j]
        if count > most:
            most, state.step = count, total / count
    state.settled = state.known == _LEARNT_FROM
    return bool(state.settled)


@subroutine
def _holes(state: Record, interval: float) -> int:
    if not state.settled and state.baseline_step > 0:
        # What a baseline at another step has taught does not hold from one sample to the next.
        return 0 if _are_alike(interval, state.baseline_step) else _LONGEST_GAP
    return max(int(min(interval / state.step + 0.25, _LONGEST_GAP)) - 1, 0)


@subroutine
def _are_alike(interval: float, other: float) -> bool:
    return other / _ALIKE < interval < other * _ALIKE


@subroutine
def _rise(counter: Record, count: float, time: float, holes: int, step: float) -> float:
    """The rise in one step. A restart hides it, and so does a missed reading."""
    rise, elapsed = count - counter.count, time - counter.time
    counter.count, counter.time = count, time
    if 0 < holes < _LONGEST_GAP or not rise >= 0:
        return math.nan
    # Times are rounded, so an even count would seem to jitter.
    scale: float = step / elapsed if abs(elapsed - step) > step / 1_000 else 1.0
    return float(rise * scale)
