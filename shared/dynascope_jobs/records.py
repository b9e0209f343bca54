"""What all stored things share: an id, an owner, a format, a place in a list, and objects."""

import re
import secrets
import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from pydantic_core import from_json, to_json

from dynascope.errors import InputError
from dynascope_jobs.database import Database, key
from dynascope_jobs.errors import ConflictError, NotFoundError, QueueFullError, UnavailableError
from dynascope_jobs.store import Store

Record = dict[str, str]

KEY_REUSED = "This Idempotency-Key came with another request. Use a new key."
_FORMAT = 1
_ID = re.compile(r"[0-9a-f]{24}(-[0-9]{1,15})?")


def new_id() -> str:
    """An id that sorts by the time of its making."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(5)}"


def encode(value: Any) -> str:
    return to_json(value, inf_nan_mode="null").decode()


def decode(record: Record, name: str) -> Any:
    """A JSON field of a record; an empty dict where it is absent."""
    return from_json(record.get(name, "{}"))


@dataclass(frozen=True)
class Idempotency:
    """A caller's key for one creating request, and a digest of what that request said."""

    key: str
    fingerprint: str
    seconds: int = 86_400


@dataclass(frozen=True)
class Draft:
    """A record that is not stored yet."""

    kind: str
    owner: str
    fields: Record = field(default_factory=dict)
    id: str = field(default_factory=new_id)


class Records:
    def __init__(self, database: Database, store: Store) -> None:
        self._database = database
        self._store = store

    def attach(self, draft: Draft, name: str, data: bytes) -> None:
        """Write the draft's object. It is swept away again unless the draft gets created."""
        self._database.call("stage", object=name)
        self._store.put(name, data)
        draft.fields["objects"] = name

    def create(
        self, draft: Draft, idempotency: Idempotency | None = None, capacity: int | None = None
    ) -> Record:
        """Store the draft, or return what the same request made before.

        With `capacity` the record also waits for a worker, unless that many already do.
        """
        reply = self._database.call(
            "create",
            **vars(draft),
            idempotency=asdict(idempotency) if idempotency else None,
            capacity=capacity,
        )
        return _made(draft.kind, reply)

    def replay(self, kind: str, idempotency: Idempotency | None) -> Record | None:
        """What the same request made before, if anything."""
        if idempotency is None:
            return None
        reply = self._database.call("replay", kind=kind, idempotency=asdict(idempotency))
        return _made(kind, reply) if reply else None

    def get(self, kind: str, owner: str, id: str) -> Record:
        [record] = self.get_many(kind, owner, [id])
        if record is None:
            raise NotFoundError.of(kind, id)
        return record

    def get_many(self, kind: str, owner: str, ids: Iterable[str]) -> list[Record | None]:
        """Each record, or None where there is none or it is someone else's."""
        ids = list(ids)
        with self._database.connection() as redis, redis.pipeline(transaction=False) as pipeline:
            for id in ids:
                pipeline.hgetall(key(kind, id if _ID.fullmatch(id) else ""))
            found = pipeline.execute()
        return [
            _readable(kind, record | {"id": id}) if record.get("owner") == owner else None
            for id, record in zip(ids, found, strict=True)
        ]

    def page(
        self, kind: str, owner: str, cursor: str | None, limit: int
    ) -> tuple[list[Record], str | None]:
        """The owner's records older than `cursor`, newest first, and the next cursor."""
        with self._database.connection() as redis:
            newest = f"({cursor}" if cursor else "+"
            ids = redis.zrevrangebylex(key("index", kind, owner), newest, "-", 0, limit + 1)
        records = [record for record in self.get_many(kind, owner, ids[:limit]) if record]
        return records, ids[limit - 1] if len(ids) > limit else None

    def delete(self, kind: str, owner: str, id: str) -> None:
        self.get(kind, owner, id)
        self._database.call("delete", kind=kind, id=id)

    def fetch(self, kind: str, record: Record, name: str) -> bytes:
        """One of the record's objects."""
        data = self._store.get(name)
        if data is None:
            raise NotFoundError.of(kind, record["id"])
        return data


def _made(kind: str, reply: dict[str, Any]) -> Record:
    match reply:
        case {"record": dict(record)}:
            return record
        case {"outcome": "replayed"}:
            raise ConflictError(f"The {kind} of this Idempotency-Key was deleted. Use a new key.")
        case {"outcome": "mismatch"}:
            raise InputError(KEY_REUSED)
        case {"outcome": "full"}:
            raise QueueFullError(f"The {kind} queue is full. Try again shortly.")
    raise UnavailableError("The object store took too long. Nothing was changed; try again.")


def _readable(kind: str, record: Record) -> Record:
    if int(record["format"]) > _FORMAT:
        raise ConflictError(f"A later release stored this {kind}. Upgrade Dynascope to open it.")
    return record
