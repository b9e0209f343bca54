"""JSON bodies: validated and acted on where that holds up no other request.

Parsing keeps the GIL from start to end, and a few megabytes of brackets or keys take seconds. So
an intricate body goes to another process, and only the short answer comes back.
"""

import gc
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Generic, TypeVar

from anyio import CapacityLimiter, to_process
from pydantic import BaseModel, ValidationError

from dynascope.errors import InputError
from dynascope_api.lanes import Lane
from dynascope_jobs.backend import Backend
from dynascope_jobs.records import Idempotency
from dynascope_jobs.settings import Settings
from dynascope_jobs.specs import MOST_PLAIN_PARTS, count_parts, refusal

Body = TypeVar("Body", bound=BaseModel)
Answer = TypeVar("Answer")
# A function of a module, so that another process can find it. The string is the owner.
Action = Callable[[Backend, str, Body, Idempotency | None], Answer]

# A list of numbers this long parses in under 0.1 s.
_MOST_PLAIN_BYTES = 4_000_000
# Each part takes up to 300 bytes while it is parsed.
_MOST_PARTS = 4_000_000
_ONE_AT_A_TIME = CapacityLimiter(1)


@dataclass(frozen=True)
class Submission(Generic[Body, Answer]):
    """A body that has not been parsed yet, and what to do with it."""

    owner: str
    body: bytes
    idempotency: Idempotency | None
    model: type[Body]
    action: Action[Body, Answer]

    async def handle(self, backend: Backend, lane: Lane) -> Answer:
        parts = count_parts(self.body)
        if parts > _MOST_PARTS:
            raise InputError(
                f"The JSON may hold at most {_MOST_PARTS:,} lists, objects and keys. "
                "Upload a long series first, and name it by its id."
            )
        if parts <= MOST_PLAIN_PARTS and len(self.body) <= _MOST_PLAIN_BYTES:
            return await lane.run(self._act, backend)
        return await to_process.run_sync(self._act_apart, backend.settings, limiter=_ONE_AT_A_TIME)

    def _act(self, backend: Backend) -> Answer:
        return self.action(backend, self.owner, _parsed(self.model, self.body), self.idempotency)

    def _act_apart(self, settings: Settings) -> Answer:
        # Among millions of new lists, the collector would take most of the time.
        gc.disable()
        try:
            return self._act(_backend(settings))
        finally:
            gc.enable()


_backend = cache(Backend)


def _parsed(model: type[Body], body: bytes) -> Body:
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        raise refusal(error) from None
