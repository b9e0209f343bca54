"""Forecasts of values that are already known: to rank models, and to calibrate their intervals."""

import numpy as np

from dynascope.tensor.forecasting.outlook import (
    Outlook,
    joined,
    look_ahead,
    upper_quantile,
    usual_paths,
)
from dynascope.tensor.judging.split import Split
from dynascope.tensor.maps.cell_maps import CellMaps
from dynascope.tensor.relational.tensor import Tensor
from dynascope.tensor.stored import Matrix, Times

CALIBRATED_STEPS = 24
# A tensor's step costs as much as thirty of a map's.
TENSOR_ORIGINS = 400
_CALIBRATED_LEVEL = 0.9
# A stretch counts for half when it rests on this many independent errors.
_HALF_TRUST = 10


def rehearse(
    law: Tensor | CellMaps,
    split: Split,
    origins: Times,
    horizon: int,
    paths: int,
    seed: int,
    level: float | None = None,
) -> Outlook:
    """Forecast inside the series. No origin may use its own stretch's shape, which knows ahead."""
    season = None if isinstance(law, Tensor) else law.season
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


def calibrate(law: Tensor | CellMaps, split: Split, origins: int, seed: int) -> Matrix:
    """By step and channel, how far to stretch 90% intervals for them to cover that share."""
    if isinstance(law, Tensor):
        return _stretch(law, split, min(origins, TENSOR_ORIGINS), seed)
    # The held-out fifth may have been calm by chance. What the whole series needs, the maps'
    # own training data included, errs only on the low side.
    whole = Split(split.data, [np.arange(law.memory, split.data.shape[1])])
    return np.maximum(_stretch(law, split, origins, seed), _stretch(law, whole, origins, seed))


def _stretch(law: Tensor | CellMaps, split: Split, most_origins: int, seed: int) -> Matrix:
    origins = split.origins(most_origins)
    if not origins.size:
        return np.ones((CALIBRATED_STEPS, len(split.data)))
    outlook = rehearse(
        law, split, origins, CALIBRATED_STEPS, usual_paths(law), seed, _CALIBRATED_LEVEL
    )
    needed = outlook.stretch_needed(split.ahead(origins, CALIBRATED_STEPS), law.grid.width)
    stretch = np.nan_to_num(upper_quantile(needed, _CALIBRATED_LEVEL, axis=0), nan=1)
    known = (~np.isnan(needed)).sum(axis=0)
    independent = np.minimum(known, split.held.sum() / np.arange(1, len(known) + 1)[:, np.newaxis])
    trusted: Matrix = stretch.clip(0.1, 30) ** (independent / (independent + _HALF_TRUST))
    return trusted
