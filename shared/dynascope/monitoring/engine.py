"""The loop over samples: detectors score each channel, and departures are joined into incidents.

An incident lasts while any channel's departure does. It raises one alarm, and one more for each
further jump that comes after a quiet spell.
"""

import math

import numpy as np

from dynascope._core.arrays import FloatRows, Record
from dynascope._core.kernel import borrowing_kernel, subroutine
from dynascope.monitoring import calendar, clock, departures, evidence, summary
from dynascope.monitoring.detectors import dynamics, jump, level, novelty, relation, season, stuck
from dynascope.monitoring.options import WatchOptions

NOTHING, ALARM, RETURNED, ACCEPTED = range(4)
_LONG_GAP = 8  # Holes. After more, the samples before are no context for those after.

CHANNEL = np.dtype(
    [
        ("holes", "i8"),
        ("summary", summary.STATE),
        ("evidence", evidence.EVIDENCE, evidence.SOURCES),
        ("departure", departures.STATE),
        ("jump", jump.STATE),
        ("level", level.STATE),
        ("novelty", novelty.STATE),
        ("season", season.STATE),
        ("dynamics", dynamics.STATE),
        ("relation", relation.STATE),
        ("stuck", stuck.STATE),
    ]
)
SHARED = np.dtype(
    [
        ("settings", evidence.SETTINGS),
        ("sample", evidence.SAMPLE),
        ("slot_on_the_clock", "i8"),  # The latest sample's, counted from the epoch.
        ("score", "f8"),
        ("is_open", "i8"),  # The incident, from here on.
        ("raised", "i8"),  # The number of the sample that raised its latest alarm.
        ("leader", "i8"),  # The channel that did.
        ("accepted", "i8"),
    ]
)


def configure(
    shared: Record,
    options: WatchOptions,
    step: float | None,
    *,
    keep_window: bool,
    is_untimed: bool = False,
) -> None:
    """Write the settings. The window stays 0 while it waits for the step to be known."""
    settings = shared["settings"]
    window = int(settings["window"][0]) if keep_window else 0
    is_known = window or step or is_untimed or isinstance(options.window, int)
    schedule = options.schedule(step, window or (None if is_known else 1))
    for name, value in schedule._asdict().items():
        settings[name] = value
    settings["window"] *= bool(is_known)
    settings["step"], settings["baseline_windows"] = step or math.nan, options.baseline_windows
    settings["sensitivity"], settings["min_change"] = options.sensitivity, options.min_change
    settings["direction"] = {"up": 1, "down": -1, "both": 0}[options.direction]


def change_step(shared: Record, channels: Record, options: WatchOptions, step: float) -> None:
    """Go on at `step`. At another step than before, only what is tied to the clock still holds."""
    settings = shared["settings"]
    ratio, slots = step / settings["step"][0], settings["slots_per_day"][0]
    is_another = abs(math.log(ratio)) > math.log(1.2)
    is_seeded = not settings["youth"][0]
    configure(shared, options, step, keep_window=not is_another)
    if not is_another:
        settings["youth"] *= not is_seeded
        return
    settings["youth"] += shared["sample"]["number"]
    earlier = channels.copy()
    channels[...] = np.zeros(1, CHANNEL)
    channels["departure"] = earlier["departure"]
    if options.counter:  # The rise in one step is another quantity now.
        return
    # Means over a longer step are smoother, and a longer step moves further.
    was_ready = earlier["summary"]["count"] > evidence.LEARNING
    channels["jump"]["prior"] = (
        was_ready * earlier["jump"]["tail"]["level"] * max(ratio, 1 / ratio) ** 0.5
    )
    if settings["slots_per_day"][0] == slots:
        channels["season"], channels["season"]["tails"] = earlier["season"], 0


def reconfigure(
    shared: Record,
    channels: Record,
    options: WatchOptions,
    *,
    keep_window: bool,
    clock_shift: float,
) -> None:
    """Go on with other options, and in a zone that is `clock_shift` seconds ahead of the last."""
    settings, before = shared["settings"], shared["settings"].copy()
    step = float(before["step"][0])
    configure(shared, options, None if math.isnan(step) else step, keep_window=keep_window)
    settings["youth"] = before["youth"]
    shared["slot_on_the_clock"] += round(clock_shift / calendar.DAY * settings["slots_per_day"][0])
    if settings["window"] != before["window"]:
        channels["dynamics"] = channels["evidence"]["score"][:, evidence.DYNAMICS] = 0


def end_baseline(shared: Record, channels: Record) -> None:
    """A baseline is trusted to be whole, however short it is."""
    shared["settings"]["youth"] = shared["sample"]["number"] = 0
    channels["jump"]["prior"] = channels["jump"]["tail"]["level"]


def hand_over(shared: Record, channels: Record) -> None:
    """What follows is another signal, from some unknown time later, and with no incident yet."""
    departed = channels["departure"]["is_open"] > 0
    channels["jump"]["forecast"][departed] = channels["summary"]["centre"][departed]
    channels["level"]["fast"][departed] = channels["level"]["slow"][departed]
    shared["sample"]["index"], shared["is_open"], shared["score"] = -1, False, 0.0
    channels["summary"]["unbroken"] = channels["holes"] = 0
    channels["departure"] = channels["evidence"] = 0
    channels["evidence"]["onset"] = -1


@borrowing_kernel
def run(
    shared: Record, channels: Record, table: FloatRows, start: int, judging: bool
) -> tuple[int, int]:
    """Score the rows of a `clock` table from `start` on, until one leads to an event.

    Returns the next row, and the outcome. Without `judging`, the samples are only learnt.
    """
    state = shared[0]
    sample, settings = state.sample, state.settings
    for i in range(start, len(table)):
        row, present, outcome = table[i], 0, NOTHING
        sample.index, sample.time = row[clock.INDEX], row[clock.TIME]
        sample.slot += calendar.slots_passed(state, row[clock.LOCAL_TIME], settings.slots_per_day)
        sample.in_incident = state.is_open
        for k in range(len(channels)):
            value = row[clock.VALUES + clock.PER_CHANNEL * k]
            channels[k].holes += row[clock.HOLES] + math.isnan(value)
            if not math.isnan(value):
                present += 1
                _detect(channels[k], value, sample, settings)
        if present:
            sample.number += 1
            if present == len(channels) > 1:
                relation.update(channels, sample, settings)
            outcome = _judge(state, channels) if judging else NOTHING
        _trace(state, channels, row)
        if outcome:
            return i + 1, outcome
    return len(table), NOTHING


@subroutine
def _detect(channel: Record, value: float, sample: Record, settings: Record) -> None:
    sample.holes, channel.holes = channel.holes, 0
    summary.append(channel.summary, value, sample.holes > _LONG_GAP)
    jump.update(channel, sample, settings)
    level.update(channel, sample, settings)
    novelty.update(channel, sample, settings)
    season.update(channel, sample, settings)
    dynamics.update(channel, sample, settings)
    stuck.update(channel, sample, settings)
    summary.learn(channel.summary, channel.evidence[evidence.JUMP].score > 1)


@subroutine
def _judge(state: Record, channels: Record) -> int:
    now, leader, departed = state.sample.number, -1, False
    may_raise_again = now - state.raised > departures.QUIET
    state.score = 0.0
    for k in range(len(channels)):
        departure = channels[k].departure
        # A channel without a value has no new evidence, but its departure still ages.
        is_news = departures.update(channels[k], state.sample, state.settings)
        if is_news and (
            not state.is_open or (may_raise_again and departure.source == evidence.JUMP)
        ):
            is_first = leader < 0
            if is_first or departure.first.score > channels[leader].departure.first.score:
                leader = k
        state.score = max(state.score, departure.score)
        departed |= bool(departure.is_open and departure.matters)
        if departure.accepted == now:
            state.accepted |= departure.matters
            _relearn(channels, k)
        elif departure.ended == now:
            level.recover(channels[k])
    if leader >= 0:
        state.is_open, state.raised, state.leader, state.accepted = True, now, leader, False
        return ALARM
    if state.is_open and not departed:
        state.is_open = False
        return ACCEPTED if state.accepted else RETURNED
    return NOTHING


@subroutine
def _relearn(channels: Record, k: int) -> None:
    jump.relearn(channels[k])
    level.relearn(channels[k])
    novelty.relearn(channels[k])
    season.relearn(channels[k])
    dynamics.relearn(channels[k])
    stuck.relearn(channels[k])
    for j in range(len(channels)):  # It was part of every channel's regression.
        relation.relearn(channels[j])


@subroutine
def _trace(state: Record, channels: Record, row: Record) -> None:
    """Complete the row with the score, and with each channel's expected value and tolerance."""
    row[clock.SCORE], row[clock.ALARMING] = math.nan, state.is_open
    for k in range(len(channels)):
        channel, first = channels[k], clock.VALUES + clock.PER_CHANNEL * k
        departure, expected = channel.departure, channel.evidence[evidence.JUMP].expected
        if departure.is_open and departure.matters and departures.is_of_level(departure.source):
            expected = departure.first.expected
        elif departure.is_open and evidence.SEASON <= departure.source < evidence.DYNAMICS:
            expected = channel.evidence[departure.source].expected
        if channel.summary.count > evidence.LEARNING or channel.jump.prior:
            row[clock.SCORE] = state.score
            row[first + 1], row[first + 2] = expected, channel.jump.tolerance * channel.jump.excess
        else:
            row[first + 1] = row[first + 2] = math.nan
