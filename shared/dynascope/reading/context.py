"""The record that the steps of one reading share."""

from dataclasses import dataclass, field
from typing import Any

from dynascope.errors import TooLargeError
from dynascope.reading.options import Limits, ReadOptions

MOST_COLUMNS = 10_000


@dataclass
class Context:
    """One reading: what was asked, and what has been decided so far."""

    options: ReadOptions
    limits: Limits
    read_as: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def note(self, **decided: Any) -> None:
        self.read_as.update(decided)

    def warn(self, sentence: str) -> None:
        self.warnings.append(sentence)

    def suggest(self, **options: Any) -> None:
        """Take the file's word for each option that the caller left out."""
        unset = {k: v for k, v in options.items() if getattr(self.options, k) is None}
        self.options = self.options.model_copy(update=unset)

    def require_shape(self, rows: int, columns: int) -> None:
        """Refuse a table past the limits. One column may be the time, and is not counted."""
        self.limits.require_values(rows * max(columns - 1, 1))
        if columns > MOST_COLUMNS:
            raise TooLargeError(
                f"The table has {columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
                "Send one row for each time, and one column for each channel."
            )
