"""From the evidence to one word, and the sentence that says why."""

from typing import Literal

from dynascope.arrays import Floats
from dynascope.characteristics.choices import quarter_cycle
from dynascope.characteristics.lyapunov import DETERMINISTIC
from dynascope.characteristics.results import Characteristics
from dynascope.plots.units import duration_text
from dynascope.profile.cycles import Period
from dynascope.profile.nonlinearity import SurrogateTest
from dynascope.time_axis import TimeAxis

Verdict = Literal["constant", "periodic", "chaotic", "stochastic", "inconclusive"]

# Up to this forecast error ratio, a series that beats its surrogates may be chaos under noise.
_PERHAPS_DETERMINISTIC = 0.8
# A cycle this persistent leaves room for magnified noise, but not for faint chaos.
_CLOCKWORK = 0.96
_FEWEST_QUARTER_CYCLES = 30
_FAINT = 0.3
_MOST_TOLD = 3
_DAY = 86_400
_NAMES = {"hourly": 3_600, "daily": _DAY, "weekly": 7 * _DAY, "yearly": 365.25 * _DAY}


def decide(
    periods: list[Period],
    measures: Characteristics | None,
    test: SurrogateTest | None,
    level: Floats,
    time: TimeAxis,
) -> tuple[Verdict, str]:
    """Chaos is looked for first, since a chaotic oscillator can keep its phase for very long."""
    finding = measures.lyapunov.finding if measures else "too_few_states"
    nonlinear = test is not None and test.nonlinear
    cycle = _cycle_remark(periods, time)
    clockwork = any(period.steady and period.persistence > _CLOCKWORK for period in periods)
    if nonlinear and (finding == "chaos" or (finding == "faint_chaos" and not clockwork)):
        return "chaotic", f"The series is chaotic: it follows a rule, yet small errors grow.{cycle}"
    if any(period.steady for period in periods):
        return "periodic", f"The series is periodic: it repeats every {told(periods, time)}."
    if finding == "slipping" and periods:
        rhythm = told(periods, time)
        return (
            "periodic",
            f"The series is periodic, in loose time: it repeats about every {rhythm}.",
        )

    if measures is None or finding == "too_few_states":
        doubt = (
            "it is too short, has too many holes or takes too few values to tell noise from chaos"
        )
    elif level.size < _FEWEST_QUARTER_CYCLES * quarter_cycle(level):
        doubt = "it is smooth, and goes through too few swings to tell noise from chaos"
    elif finding in ("chaos", "faint_chaos"):
        doubt = "its neighbours part as in chaos, but the surrogates do not confirm a rule"
    elif nonlinear and _follows_a_rule(measures):
        doubt = "it partly follows a nonlinear rule, but neither repeats nor clearly diverges"
    else:
        kind = "noise with some nonlinear structure" if nonlinear else "noise"
        return "stochastic", f"The series is stochastic: it behaves as {kind}.{cycle}"
    return "inconclusive", f"The kind of the series is inconclusive: {doubt}.{cycle}"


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


def _follows_a_rule(measures: Characteristics) -> bool:
    lyapunov = measures.lyapunov
    limit = _PERHAPS_DETERMINISTIC if lyapunov.finding == "no_rule" else DETERMINISTIC
    return (lyapunov.forecast_error_ratio or 0.0) < limit
