"""What a route knows of its request: the owner, the backend, and the common headers."""

import hashlib
import re
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Header, Request
from pydantic import BaseModel

from dynascope.errors import TooLargeError
from dynascope_api.bodies import Action, Answer, Body, Submission
from dynascope_api.changes import Changes
from dynascope_api.lanes import CHECKS, Lane
from dynascope_jobs.backend import Backend
from dynascope_jobs.records import Idempotency, Record

_LONGEST_WAIT = 600
_WAIT = re.compile(r"""\bwait\s*=\s*"?([0-9]+(\.[0-9]+)?)""", re.IGNORECASE)

Prefer = Annotated[
    str, Header(description=f"`wait=N` holds the answer for up to N (at most {_LONGEST_WAIT}) s.")
]
IdempotencyKey = Annotated[
    str | None,
    Header(max_length=255, description="For a day, a repeat of this request makes nothing new."),
]


@dataclass(frozen=True)
class _Caller:
    request: Request
    backend: Backend
    changes: Changes
    owner: str

    def record(self, kind: str, id: str) -> Record:
        return self.backend.records.get(kind, self.owner, id)

    async def waited_for(self, kind: str, record: Record, prefer: str) -> Record:
        asked = _WAIT.search(prefer)
        seconds = min(float(asked[1]), _LONGEST_WAIT) if asked else 0
        return await self.changes.until_ended(
            record, partial(self.record, kind, record["id"]), seconds
        )

    async def chunks(self, limit: int) -> AsyncGenerator[bytes, None]:
        """The body, refused as soon as it is known to pass `limit` bytes."""
        too_large = TooLargeError(
            f"The request's body is over the limit of {limit:,} bytes. Send less; a series goes "
            "to /v1/series, where npy and Parquet are the most compact."
        )
        if int(self.request.headers.get("content-length", 0)) > limit:
            raise too_large
        received = 0
        async for chunk in self.request.stream():
            received += len(chunk)
            if received > limit:
                raise too_large
            yield chunk

    async def body(self, limit: int | None = None) -> bytes:
        limit = limit or self.backend.settings.max_request_bytes
        return b"".join([chunk async for chunk in self.chunks(limit)])

    async def submit(
        self, model: type[Body], action: Action[Body, Answer], key: str | None, lane: Lane = CHECKS
    ) -> Answer:
        """Give `action` the body, read as JSON whatever its content type says."""
        body = await self.body()
        idempotency = self.idempotency(key, hashlib.sha256(body).hexdigest()) if key else None
        submission = Submission(self.owner, body, idempotency, model, action)
        return await submission.handle(self.backend, lane)

    def idempotency(self, key: str, content: str) -> Idempotency:
        scope = self.request.scope
        name = hashlib.sha256(f"{self.owner} {scope['path']} {key}".encode()).hexdigest()
        digest = hashlib.sha256(scope["query_string"] + content.encode()).hexdigest()
        return Idempotency(name, digest)

    def chosen_format(self, asked: str | None, media_types: Mapping[str, str]) -> str:
        """The format named in the query, else the first in `Accept`, else JSON."""
        accept = self.request.headers.get("accept", "")
        accepted = [name for name, media_type in media_types.items() if media_type in accept]
        return asked or min(accepted, key=lambda f: accept.index(media_types[f]), default="json")


async def _caller(request: Request) -> _Caller:
    state = request.app.state
    return _Caller(request, state.backend, state.changes, request.scope["owner"])


Caller = Annotated[_Caller, Depends(_caller)]


def takes(model: type[BaseModel]) -> dict[str, Any]:
    """The OpenAPI entry for a body that a route reads with `submit`."""
    BODIES.add(model)
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


BODIES: set[type[BaseModel]] = set()
