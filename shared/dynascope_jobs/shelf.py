"""Series and models: a record that describes each, and its file in the object store."""

import threading
from typing import Any

from cachetools import LRUCache

from dynascope.archive import Stored
from dynascope_jobs.records import Draft, Record, Records, encode

_CACHE_BYTES = 256_000_000
# What a small entry takes beyond its file, so that many of them cannot outgrow the cache.
_ENTRY_BYTES = 100_000


class Shelf:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._lock = threading.Lock()
        self._recent: LRUCache[str, tuple[Stored, int]] = LRUCache(
            _CACHE_BYTES, getsizeof=lambda entry: min(entry[1] + _ENTRY_BYTES, _CACHE_BYTES)
        )

    def draft(self, thing: Stored, owner: str, id: str, **about: Any) -> Draft:
        """Write the thing's file, and return the record that would make it visible."""
        draft = Draft(thing.stored_as, owner, {"document": encode(thing.describe() | about)}, id)
        self._records.attach(draft, f"{thing.stored_as}/{draft.id}.npz", thing.to_bytes())
        return draft

    def file(self, kind: str, record: Record) -> bytes:
        return self._records.fetch(kind, record, record["objects"])

    def load(self, owner: str, kind: type[Stored], id: str) -> Any:
        # The record is read every time: it alone knows of owners and deletions.
        record = self._records.get(kind.stored_as, owner, id)
        with self._lock:
            entry = self._recent.get(id)
        if entry is None:
            data = self.file(kind.stored_as, record)
            entry = kind.from_bytes(data), len(data)
            with self._lock:
                self._recent[id] = entry
        return entry[0]
