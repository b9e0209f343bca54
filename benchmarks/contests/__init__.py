"""For each analysis, a module of the same name: its fixed settings, and who it is raced against."""

import importlib.util
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dynascope.analysis import Params

Work = Callable[[], Any]


@dataclass(frozen=True)
class Rival:
    """An installable peer, or the plain NumPy that an expert would write.

    Attributes:
        prepare: Takes the values and every setting that we used, the automatic ones resolved.
            Returns the work to time, or None for input that the rival cannot take.
        agree: Whether our result and the rival's answer say the same.
        longest: The length of the large input, where the rival would take too long over 1e6.
    """

    name: str
    prepare: Callable[[np.ndarray, Params], Work | None]
    agree: Callable[[Any, Any], bool]
    longest: int = 10**6


@dataclass(frozen=True)
class Contest:
    """How one analysis is measured, besides with its defaults.

    Attributes:
        fixed: Settings that leave the analysis nothing to choose.
        fit: Likewise for `tensor_fit`, where the analysis takes a model.
        arrange: Turns a stationary series into this analysis's input, of the same length.
    """

    fixed: Params
    rivals: Sequence[Rival]
    fit: Params = field(default_factory=dict)
    arrange: Callable[[np.ndarray], np.ndarray] = lambda values: values


def contest_of(analysis: str) -> Contest:
    """A new analysis needs no module here: without one, it is timed alone."""
    module = f"{__name__}.{analysis}"
    if importlib.util.find_spec(module) is None:
        return Contest({}, [])
    return importlib.import_module(module).CONTEST
