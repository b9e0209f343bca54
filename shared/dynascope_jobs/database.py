"""Redis, and the Lua operations in `lua/` through which every change is made atomically."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from dynascope_jobs.errors import SetupError, UnavailableError
from dynascope_jobs.logs import log

PREFIX = "dynascope:"
CHANGES = PREFIX + "changes"
_LUA_FILES = ("records", "timings", "webhooks", "jobs", "batches", "monitors", "upkeep")
_DISPATCH = "return cjson.encode({operations[ARGV[1]](cjson.decode(ARGV[2]))})"


class Database:
    def __init__(self, url: str) -> None:
        try:
            # Each operation is safe to repeat, so a connection that went stale is simply retried.
            self._redis: Any = redis.Redis.from_url(
                url,
                decode_responses=True,
                protocol=2,
                socket_timeout=10,
                socket_connect_timeout=2,
                retry=Retry(ConstantBackoff(0.05), 1),
            )
        except ValueError as error:
            raise SetupError(f"DYNASCOPE_REDIS_URL: {error}") from None
        sources = [(files(__package__) / f"lua/{name}.lua").read_text() for name in _LUA_FILES]
        self._script = self._redis.register_script("\n".join([*sources, _DISPATCH]))

    @contextmanager
    def connection(self) -> Iterator[Any]:
        """The client, for plain commands; its failures become `UnavailableError`."""
        try:
            yield self._redis
        except redis.RedisError as error:
            log.warning("Redis failed: %s", error)
            raise UnavailableError("Redis is not answering, or is full. Try again.") from error

    def call(self, operation: str, **arguments: Any) -> Any:
        """Run a Lua operation. Arguments that are None are left out."""
        given = {name: value for name, value in arguments.items() if value is not None}
        with self.connection():
            reply = json.loads(self._script(args=[operation, json.dumps(given)]))
        return reply[0] if reply else None


def key(*parts: str) -> str:
    return PREFIX + ":".join(parts)
