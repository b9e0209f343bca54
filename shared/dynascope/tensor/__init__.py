"""Generative models of a series: fitting them, judging them, regenerating and forecasting."""

from dynascope.tensor.fit import tensor_fit
from dynascope.tensor.model import Model
from dynascope.tensor.regenerate import tensor_regenerate

__all__ = ["Model", "tensor_fit", "tensor_regenerate"]
