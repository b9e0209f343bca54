"""Forecasts of values that are already known: to rank models, and to calibrate their intervals."""

import numpy as np

from dynascope.tensor.forecasting.outlook import (
    Outlook,
    joined,
    look_ahead,
)
from dynascope.tensor.judging.split import Split
from dynascope.tensor.model import Law
from dynascope.tensor.stored import Times

# A tensor's step costs as much as thirty of a map's.
TENSOR_ORIGINS = 400


def rehearse(
    law: Law,
    split: Split,
    origins: Times,
    horizon: int,
    paths: int,
    seed: int,
    level: float | None = None,
) -> Outlook:
    """Forecast inside the series. No origin may use its own stretch's shape, which knows ahead."""
    season = law.season
    if not season or len(season.shapes) == 1:
        return look_ahead(law, split.data, origins, horizon, paths, seed, level)
    stretches, parts, groups = origins // season.stretch, [], []
    for own in np.unique(stretches):
        others = season.model_copy(
            update={"shapes": season.shapes[np.arange(len(season.shapes)) != own]}
        )
        groups.append(np.flatnonzero(stretches == own))
        blind = law.model_copy(update={"season": others})
        parts.append(
            look_ahead(blind, split.data, origins[groups[-1]], horizon, paths, seed, level)
        )
    return joined(parts, groups)
