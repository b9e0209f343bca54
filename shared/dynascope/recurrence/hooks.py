"""What `recurrence` and `rqa` both tell the catalogue."""

from typing import Any

from pydantic import ValidationError

from dynascope.analysis import Cost, Params
from dynascope.errors import InputError, explain
from dynascope.recurrence.options import RecurrenceOptions
from dynascope.series import Series

MARWAN = (
    "N. Marwan, M. C. Romano, M. Thiel and J. Kurths, Recurrence plots for the analysis of "
    "complex systems, Physics Reports 438, 237-329 (2007)."
)


def gathered(params: Params) -> RecurrenceOptions:
    """The options among an analysis's parameters, checked against each other."""
    try:
        return RecurrenceOptions(**{name: params[name] for name in RecurrenceOptions.model_fields})
    except ValidationError as error:
        raise InputError(explain(error.errors())) from None


def check(series: Series, **params: Any) -> None:
    gathered(params).check(series)


def resolve(series: Series, **params: Any) -> Params:
    return dict(gathered(params).resolve(series))


def cost(series: Series, **params: Any) -> Cost:
    return gathered(params).cost(series)
