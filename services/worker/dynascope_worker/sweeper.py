"""Puts right what a death left undone, and frees what nobody holds. Any number may run."""

from dynascope_jobs.backend import Backend
from dynascope_jobs.database import key
from dynascope_jobs.errors import Problem
from dynascope_jobs.logs import log_event
from dynascope_jobs.queues import queue_name
from dynascope_worker.ledger import Ending

_DAY = 86_400
_DIED_TOO_OFTEN = Problem.saying(
    500, "The job's worker died in each of three attempts, perhaps for lack of memory."
)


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
