"""From the evidence to one word, and the sentence that says why."""

from typing import Literal

import numpy as np

from dynascope.arrays import Floats
from dynascope.characteristics.choices import quarter_cycle
from dynascope.characteristics.lyapunov import DETERMINISTIC, Lyapunov
from dynascope.plots.units import duration_text
from dynascope.profile.cycles import Period
from dynascope.profile.nonlinearity import SurrogateTest
from dynascope.time_axis import TimeAxis

Verdict = Literal["constant", "periodic", "chaotic", "stochastic", "inconclusive"]

# Up to this forecast error ratio, a series that beats its surrogates may be chaos under noise.
_PERHAPS_DETERMINISTIC = 0.8
# Noise that a cycle magnifies on its way round spreads neighbours by less than this, in nats.
_WIDE_RISE = 1.5
_CLOCKWORK, _ALIKE = 0.96, 0.7
_FEWEST_MOVES, _FEWEST_QUARTER_CYCLES = 10, 30
_FAINT = 0.3
_MOST_TOLD = 3
_DAY = 86_400
_NAMES = {"hourly": 3_600, "daily": _DAY, "weekly": 7 * _DAY, "yearly": 365.25 * _DAY}


def decide(
    periods: list[Period],
    lyapunov: Lyapunov | None,
    test: SurrogateTest | None,
    level: Floats,
    time: TimeAxis,
) -> tuple[Verdict, str]:
    """Chaos is looked for first, since a chaotic oscillator can keep its phase for very long."""
    cycle = _cycle_remark(periods, time)
    nonlinear = lyapunov if test and test.nonlinear else None
    if nonlinear and _is_chaos(nonlinear, periods):
        return "chaotic", f"The series is chaotic: it follows a rule, yet small errors grow.{cycle}"

    doubt = _doubt(lyapunov, nonlinear is not None, level)
    may_be_chaos = nonlinear and doubt and _parts_widely(nonlinear)
    if any(period.steady for period in periods) and not may_be_chaos:
        return "periodic", f"The series is periodic: it repeats every {told(periods, time)}."
    if lyapunov and lyapunov.finding == "slipping" and any(p.strength > _ALIKE for p in periods):
        rhythm = told(periods, time)
        return "periodic", f"The series is loosely periodic: it repeats about every {rhythm}."
    if doubt:
        return "inconclusive", f"The evidence is inconclusive: {doubt}.{cycle}"
    kind = "noise with some nonlinear structure" if nonlinear else "noise"
    return "stochastic", f"The series is stochastic: it behaves as {kind}.{cycle}"


def told(periods: list[Period], time: TimeAxis, joint: str = ", and every ") -> str:
    """The strongest periods in the series' units, such as `24 h (daily)`."""
    return joint.join(_named(period, time) for period in periods[:_MOST_TOLD])


def _cycle_remark(periods: list[Period], time: TimeAxis) -> str:
    if not periods:
        return ""
    faint = "faint " if max(period.strength for period in periods) < _FAINT else ""
    return f" It has a {faint}cycle of about {told(periods, time, ', and one of ')}."


def _named(found: Period, time: TimeAxis) -> str:
    text = duration_text(time, found.period)
    if time.kind == "clock" and time.unit == "s":
        for name, seconds in _NAMES.items():
            if abs(found.period_time / seconds - 1) < 0.01:
                return f"{text} ({name})"
    return text


def _is_chaos(lyapunov: Lyapunov, periods: list[Period]) -> bool:
    if lyapunov.finding == "faint_chaos" and (lyapunov.rise or 0.0) < _WIDE_RISE:
        return not any(period.steady and period.persistence > _CLOCKWORK for period in periods)
    return lyapunov.finding in ("chaos", "faint_chaos")


def _parts_widely(lyapunov: Lyapunov) -> bool:
    return lyapunov.finding == "no_rule" and (lyapunov.rise or 0.0) >= _WIDE_RISE


def _doubt(lyapunov: Lyapunov | None, nonlinear: bool, level: Floats) -> str | None:
    """What stands against calling the series noise."""
    if lyapunov is None or lyapunov.forecast_error_ratio is None or lyapunov.exponent is None:
        return "the series has too few samples, or distinct values, to tell noise from chaos"
    if np.count_nonzero(np.abs(np.diff(level)) > 0) < _FEWEST_MOVES:
        return "the series hardly ever moves"
    if lyapunov.finding in ("chaos", "faint_chaos") and not nonlinear:
        return "neighbours part as in chaos, but the surrogates do not confirm a rule"
    limit = _PERHAPS_DETERMINISTIC if lyapunov.finding == "no_rule" else DETERMINISTIC
    if nonlinear and lyapunov.forecast_error_ratio < limit:
        return "the series partly follows a nonlinear rule, and more of it might show chaos"
    if level.size < _FEWEST_QUARTER_CYCLES * quarter_cycle(level):
        return "the series is smooth, and goes through too few swings to tell noise from chaos"
    return None
