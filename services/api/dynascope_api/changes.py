"""Waiting for a record to change, with one Redis subscription for the whole process."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress

from fastapi.concurrency import run_in_threadpool
from redis import RedisError
from redis.asyncio import Redis

from dynascope_jobs.database import CHANGES
from dynascope_jobs.errors import UnavailableError
from dynascope_jobs.records import Record

# Announcements can be missed, and jobs in a batch make none.
_LOOK_ANYWAY_SECONDS = 0.5


class Changes:
    def __init__(self, redis_url: str) -> None:
        self._redis_url = redis_url
        self._waiters: defaultdict[str, set[asyncio.Event]] = defaultdict(set)

    async def listen(self) -> None:
        while True:
            with suppress(RedisError, OSError):
                async with (
                    Redis.from_url(
                        self._redis_url, decode_responses=True, protocol=2, socket_timeout=None
                    ) as redis,
                    redis.pubsub(ignore_subscribe_messages=True) as channel,
                ):
                    await channel.subscribe(CHANGES)
                    async for message in channel.listen():
                        for waiter in self._waiters.get(message["data"], ()):
                            waiter.set()
            await asyncio.sleep(_LOOK_ANYWAY_SECONDS)

    async def follow(self, id: str, read: Callable[[], Record]) -> AsyncGenerator[Record, None]:
        """The record now, and again whenever it may have changed, until it has ended."""
        changed = asyncio.Event()
        self._waiters[id].add(changed)
        try:
            while True:
                changed.clear()
                record = await run_in_threadpool(read)
                yield record
                if "ended" in record:
                    return
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LOOK_ANYWAY_SECONDS):
                        await changed.wait()
        finally:
            self._waiters[id].discard(changed)
            if not self._waiters[id]:
                del self._waiters[id]

    async def until_ended(
        self, record: Record, read: Callable[[], Record], seconds: float
    ) -> Record:
        """The record once it has ended, or as it is when the time is up or Redis goes away."""
        if seconds and "ended" not in record:
            states = self.follow(record["id"], read)
            with suppress(TimeoutError, UnavailableError):
                async with asyncio.timeout(seconds), aclosing(states):
                    async for state in states:
                        record = state
        return record
