"""A monitor: a live watch for changes of regime."""

from datetime import datetime
from typing import Any, Literal, Self

from dynascope_client.encoding import samples
from dynascope_client.resources import Document, Resource


class Event(Document):
    kind: str
    index: int
    time: datetime | float | None
    score: float | None


class Monitor(Resource):
    collection = "monitors"
    _shown = ("name", "state", "score")

    name: str
    state: Literal["learning", "steady", "changed"]
    score: float | None
    samples_seen: int
    samples_scored: int

    def push(self, values: Any, times: Any = None) -> None:
        """Send the next samples. They are scored soon after, and count once however often sent."""
        self._connection.post(f"{self._path}/samples", samples(values, times))

    def events(self) -> list[Event]:
        return [Event.model_validate(e) for e in self._connection.items(f"{self._path}/events")]

    def reset(self) -> Self:
        """Forget the baseline, and learn a new one from the samples that follow."""
        self._connection.request("POST", f"{self._path}/reset")
        return self.refresh()
