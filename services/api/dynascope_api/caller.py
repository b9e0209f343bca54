"""What a route knows of its request: the owner, the backend, and the common headers."""

import hashlib
import re
from collections.abc import AsyncGenerator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Request
from pydantic import BaseModel, ValidationError

from dynascope.errors import InputError, TooLargeError, explain
from dynascope_api.changes import Changes
from dynascope_api.lanes import LONG_BODIES
from dynascope_jobs.backend import Backend
from dynascope_jobs.records import Idempotency, Record

Body = TypeVar("Body", bound=BaseModel)

_LONGEST_WAIT = 600
_WAIT = re.compile(r"""\bwait\s*=\s*"?([0-9]+(\.[0-9]+)?)""", re.IGNORECASE)
_QUICK_TO_PARSE = 100_000
_MOST_ERRORS_EXPLAINED = 10_000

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

    async def body(self) -> bytes:
        limit = self.backend.settings.max_request_bytes
        return b"".join([chunk async for chunk in self.chunks(limit)])

    async def parse(self, model: type[Body], key: str | None) -> tuple[Body, Idempotency | None]:
        """The body as JSON, whatever its content type says, and the request's idempotency."""
        body = await self.body()
        is_quick = len(body) < _QUICK_TO_PARSE
        parsed = _parsed(model, body) if is_quick else await LONG_BODIES.run(_parsed, model, body)
        return parsed, self.idempotency(key, hashlib.sha256(body).hexdigest()) if key else None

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


def _parsed(model: type[Body], body: bytes) -> Body:
    try:
        return model.model_validate_json(body)
    except ValidationError as error:
        if (count := error.error_count()) > _MOST_ERRORS_EXPLAINED:
            raise InputError(f"{count:,} fields are unknown or wrong. See /docs.") from None
        raise InputError(explain(error.errors(include_input=False))) from None


async def _caller(request: Request) -> _Caller:
    state = request.app.state
    return _Caller(request, state.backend, state.changes, request.scope["owner"])


Caller = Annotated[_Caller, Depends(_caller)]


def takes(model: type[BaseModel]) -> dict[str, Any]:
    """The OpenAPI entry for a body that a route reads with `parse`."""
    BODIES.add(model)
    schema = {"$ref": f"#/components/schemas/{model.__name__}"}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


BODIES: set[type[BaseModel]] = set()
