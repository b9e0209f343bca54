"""Generative models of a series: fitting them, judging them, regenerating and forecasting.

Start at the three analyses: `fit`, `forecast` and `regenerate`. A `Model` holds one of two laws, a
`relational` tensor or cell `maps`. The `search` chooses among them by `judging` each on held-out
data, for which it uses `forecasting` and `regenerating`, as the other two analyses do.
"""

from dynascope.tensor.fidelity import Fidelity
from dynascope.tensor.figures import draw_fidelity
from dynascope.tensor.fit import tensor_fit
from dynascope.tensor.forecast import tensor_forecast
from dynascope.tensor.judging.judge import assess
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
