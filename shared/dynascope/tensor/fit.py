"""Fit a generative model to a series."""

from functools import cache
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from dynascope.analysis import Cost, analysis
from dynascope.examples import example_series
from dynascope.parameters import Seed
from dynascope.result import Result
from dynascope.series import Series
from dynascope.tensor.ants import AntOptions, ant_tensor
from dynascope.tensor.counting import count_tensor
from dynascope.tensor.habits import Habits
from dynascope.tensor.model import Model

PAPER = "Gromov and others, Generalized relational tensors for chaotic time series, PeerJ CS"


class Fit(Result):
    model: Model = Field(description="The fitted model.")
    size: int = Field(description="How many numbers the model stores.")

    def summary(self) -> list[str]:
        return [f"The model stores {self.size:,} numbers."]


def _check(series: Series, pattern_length: int, max_gap: int) -> None:
    series.require_length((pattern_length - 1) * max_gap + 1, "these patterns")


def _cost(series: Series) -> Cost:
    return Cost(5e-7 * len(series), 100 * len(series))


@analysis(
    cost=_cost,
    check=_check,
    examples=[{"bins": 20}, {"method": "ants", "bins": 20}],
    several_channels=True,
    papers=[PAPER],
)
def tensor_fit(
    series: Series,
    *,
    method: Annotated[Literal["count", "ants"], Field(description="How to fill.")] = "count",
    bins: Annotated[int, Field(ge=2, le=10_000, description="Bins a channel.")] = 100,
    pattern_length: Annotated[int, Field(ge=2, le=5, description="Teeth of a pattern.")] = 4,
    max_gap: Annotated[int, Field(ge=1, le=8, description="The widest gap.")] = 3,
    ants: Annotated[AntOptions, Field(description="The ants' settings.")] = AntOptions(),  # noqa: B008
    seed: Seed = 0,
) -> Fit:
    """Fit a model that can regenerate and forecast the series."""
    shape = (series.data, bins, pattern_length, list(range(1, max_gap + 1)))
    random = np.random.default_rng(seed)
    law = count_tensor(*shape) if method == "count" else ant_tensor(*shape, ants, random)
    model = Model(method, series.channels, series.time, law, Habits.of(law.symbols_of(series.data)))
    return Fit(model=model, size=model.size)


@cache
def example_model() -> Model:
    return tensor_fit(example_series(), bins=20).model
