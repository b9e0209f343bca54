"""A new series, from a model alone."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from dynascope.analysis import Cost, analysis
from dynascope.arrays import Floats
from dynascope.errors import InputError
from dynascope.execution import report_progress
from dynascope.parameters import Seed
from dynascope.result import Result
from dynascope.series import Series
from dynascope.tensor import walks
from dynascope.tensor.fit import PAPER, example_model
from dynascope.tensor.habits import Habits
from dynascope.tensor.model import Model
from dynascope.tensor.relational import BinValue


class Regeneration(Result):
    series: Series = Field(description="The new series.")
    redrawn_blocks: int = Field(description="Blocks drawn again, as they fell into a false cycle.")

    @property
    def values(self) -> Floats:
        """The new samples: a vector for one channel, otherwise one row for each time."""
        return self.series.values

    def summary(self) -> list[str]:
        return [f"Regenerated {len(self.series):,} samples from the model alone."]


def _check(model: Model, method: str) -> None:
    if method == "ants" and model.law.patterns.min() > 1:
        raise InputError('Ants need a tensor with a gap of 1. Use method="sequential".')


def _cost(model: Model, length: int) -> Cost:
    return Cost(3e-6 * length + 3e-8 * model.size, 40 * length + 30 * model.size, "length")


@analysis(
    cost=_cost,
    check=_check,
    examples=[
        {"model": example_model, "length": 1_000},
        {"model": example_model, "length": 1_000, "method": "ants"},
    ],
    papers=[PAPER],
)
def tensor_regenerate(
    *,
    model: Annotated[Model, Field(description="A model from `tensor_fit`.")],
    length: Annotated[int, Field(ge=1, le=10**8, description="How many samples.")] = 10_000,
    method: Annotated[Literal["sequential", "ants"], Field(description="How.")] = "sequential",
    bin_value: Annotated[BinValue, Field(description="How a bin becomes a value.")] = "mean",
    ant_range: Annotated[int, Field(ge=1, le=1_000, description="An ant's reach.")] = 100,
    seed: Seed = 0,
) -> Regeneration:
    """Make a new series with the dynamics of the one that a model was fitted to."""
    random, law = np.random.default_rng(seed), model.law
    walk = partial(walks.walk_ants, ant_range=ant_range) if method == "ants" else walks.walk_on
    rows, redrawn = _grow(
        lambda: walks.walk_on(law, walks.first_symbols(law, random), 200 + law.memory, random),
        lambda past: walk(law, past, model.habits.block, random),
        model.habits,
        law.memory,
        length,
    )
    values = law.values_of(rows, bin_value, random)
    return Regeneration(series=Series(values.T, model.channels, model.time), redrawn_blocks=redrawn)


def _grow(
    start: Callable[[], NDArray[Any]],
    advance: Callable[[NDArray[Any]], NDArray[Any]],
    habits: Habits,
    memory: int,
    length: int,
) -> tuple[NDArray[Any], int]:
    needed = -(-length // habits.block)
    blocks, redrawn = [start()], 0
    while len(blocks) <= needed:
        block = advance(np.concatenate(blocks[-(memory // habits.block + 1) :])[-memory:])
        if redrawn > 20 + needed or habits.kept_by(block):
            blocks.append(block)
            report_progress(len(blocks) / (needed + 1))
        else:
            redrawn += 1
            blocks = blocks[:-1] or [start()]
    return np.concatenate(blocks[1:])[:length], redrawn
