"""Generative models of a series: fitting them, judging them, regenerating and forecasting."""

from dynascope.tensor.fidelity import Fidelity
from dynascope.tensor.figures import draw_fidelity
from dynascope.tensor.fit import tensor_fit
from dynascope.tensor.forecast import tensor_forecast
from dynascope.tensor.judge import assess
from dynascope.tensor.model import Model
from dynascope.tensor.regenerate import tensor_regenerate

__all__ = [
    "Fidelity",
    "Model",
    "assess",
    "draw_fidelity",
    "tensor_fit",
    "tensor_forecast",
    "tensor_regenerate",
]
