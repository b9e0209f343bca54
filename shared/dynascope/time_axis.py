"""When each sample of a regular grid was taken."""

from datetime import datetime, timedelta
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field


class TimeAxis(BaseModel):
    """The time of the first sample, and the step from each sample to the next."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["index", "numeric", "clock"] = "index"
    start: float | str = Field(0.0, description="A number, or an ISO 8601 time on a clock axis.")
    step: float = 1.0
    unit: str | None = None
    zone: str | None = None
    direction: Literal["future", "past"] = Field(
        "future", description="`past` when times are ages, which shrink from sample to sample."
    )

    def at(self, index: int) -> float | str:
        """The time of one sample, as its file had it."""
        if isinstance(self.start, str):
            moment = datetime.fromisoformat(self.start) + timedelta(seconds=self.duration(index))
            return moment.isoformat()
        return self.start + self.duration(index) * (-1 if self.direction == "past" else 1)

    def duration(self, samples: float) -> float:
        """A lag or a period, in the axis's unit."""
        return float(samples * self.step)

    def sliced(self, start: int, stride: int = 1) -> Self:
        """The axis of every `stride`-th sample from `start` on."""
        return self.model_copy(update={"start": self.at(start), "step": self.step * stride})
