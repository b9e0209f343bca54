"""When a series comes back to a state that it has been in."""

from dynascope.recurrence.options import RecurrenceOptions
from dynascope.recurrence.quantification import rqa
from dynascope.recurrence.rates import recurrence, tau_recurrence

__all__ = ["RecurrenceOptions", "recurrence", "rqa", "tau_recurrence"]
