"""What a process has lately read from the store, where objects never change."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from cachetools import LRUCache

Thing = TypeVar("Thing")

# What a small entry takes beyond its file, so that many of them cannot outgrow the cache.
_ENTRY_BYTES = 100_000


class Recent(Generic[Thing]):
    """Holds things whose files add up to `capacity` bytes, or one that is larger."""

    def __init__(self, capacity: int) -> None:
        self._lock = threading.Lock()
        self._entries: LRUCache[str, tuple[Thing, int]] = LRUCache(
            capacity, getsizeof=lambda entry: min(entry[1] + _ENTRY_BYTES, capacity)
        )

    def get(self, id: str, fetch: Callable[[], bytes], parse: Callable[[bytes], Thing]) -> Thing:
        with self._lock:
            entry = self._entries.get(id)
        if entry is None:
            data = fetch()
            entry = parse(data), len(data)
            with self._lock:
                self._entries[id] = entry
        return entry[0]
