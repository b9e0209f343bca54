"""Puts right what a death left undone, and frees what nobody holds. Any number may run."""

import threading
import time
from collections.abc import Callable

from dynascope_jobs.backend import Backend
from dynascope_jobs.database import key
from dynascope_jobs.errors import Problem, UnavailableError
from dynascope_jobs.logs import log_event
from dynascope_jobs.queues import queue_name
from dynascope_worker.ledger import Ending

_PAUSE_SECONDS = 0.5
# After an outage every lease looks expired, so their holders first get time to renew.
_OUTAGE_PAUSE_SECONDS = 3
_DAY = 86_400
_DIED_TOO_OFTEN = Problem.saying(
    500, "The job's worker died in each of three attempts, perhaps for lack of memory."
)

Chore = Callable[[Backend], bool]


def recover_jobs(backend: Backend) -> bool:
    outcome = Ending.failure(_DIED_TOO_OFTEN).fields["outcome"]
    for id in backend.database.call("expire_leases", outcome=outcome):
        log_event("lease expired", job=id)
    for kind in ("job", "batch"):
        for id in backend.database.call("lost_messages", kind=kind, queue=queue_name(kind)):
            backend.queues.wake(kind, id)
    return False


def free_storage(backend: Backend) -> bool:
    settings, database = backend.settings, backend.database
    removed = database.call("remove_orphans")
    for kind, since, days in (
        ("job", "ended", settings.result_retention_days),
        ("batch", "ended", settings.result_retention_days),
        ("series", "created", settings.series_retention_days),
    ):
        if days:
            removed += database.call("expire_records", kind=kind, since=since, seconds=days * _DAY)
    if garbage := database.call("due_garbage"):
        for name in garbage:
            backend.store.delete(name)
        with database.connection() as redis:
            redis.zrem(key("garbage"), *garbage)
    return bool(removed or garbage)


def keep_doing(chore: Chore, backend: Backend) -> None:
    """Repeat a chore for ever; at once while it says that there is more to do."""
    while True:
        try:
            if not chore(backend):
                time.sleep(_PAUSE_SECONDS)
        except UnavailableError:
            _await_redis(backend)
            time.sleep(_OUTAGE_PAUSE_SECONDS)


def _await_redis(backend: Backend) -> None:
    while True:
        try:
            with backend.database.connection() as redis:
                redis.ping()
                return
        except UnavailableError:
            time.sleep(2 * _PAUSE_SECONDS)


def sweep(backend: Backend) -> None:
    # Apart, so that a slow store does not delay the recovery of jobs.
    threading.Thread(target=keep_doing, args=(free_storage, backend), daemon=True).start()
    time.sleep(_OUTAGE_PAUSE_SECONDS)
    keep_doing(recover_jobs, backend)
