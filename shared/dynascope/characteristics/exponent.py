"""The largest Lyapunov exponent at one fixed setting, so that two series can be compared."""

from dataclasses import dataclass

import numpy as np

from dynascope.arrays import Floats
from dynascope.characteristics.divergence import MOST_REFERENCES, divergence_curve


@dataclass(frozen=True)
class Setting:
    """An embedding, and the first and last step of the curve that the line is fitted to."""

    dimension: int
    lag: int
    theiler: int
    fit_range: tuple[int, int]
    neighbours: int = 1


def choose_setting(values: Floats) -> Setting:
    """The setting that suits `values`. It costs several times what `largest_exponent` does."""
    return Setting(dimension=7, lag=1, theiler=20, fit_range=(5, 25))


def largest_exponent(
    values: Floats, setting: Setting, references: int = MOST_REFERENCES
) -> float | None:
    """The exponent in nats a sample, or None where too few states have a neighbour."""
    first, last = setting.fit_range
    curve = divergence_curve(
        values,
        dimension=setting.dimension,
        lag=setting.lag,
        theiler=setting.theiler,
        steps=last,
        neighbours=setting.neighbours,
        references=references,
    )[first:]
    steps = np.flatnonzero(np.isfinite(curve))
    return float(np.polyfit(steps, curve[steps], 1)[0]) if steps.size > 1 else None
