"""Everything that one process needs to reach the shared state, wired together once."""

from dynascope_jobs.batches import Batches
from dynascope_jobs.database import Database, key
from dynascope_jobs.errors import UnavailableError
from dynascope_jobs.jobs import Jobs
from dynascope_jobs.monitors import Monitors
from dynascope_jobs.queues import Queues
from dynascope_jobs.records import Records
from dynascope_jobs.settings import Settings
from dynascope_jobs.shelf import Shelf
from dynascope_jobs.store import Store

WORKER_PULSE_SECONDS = 2
_WORKER_PULSE = key("worker-pulse")


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.redis_address())
        self.queues = Queues(settings.redis_address())
        self.store = Store(settings)
        self.records = Records(self.database, self.store)
        self.shelf = Shelf(self.records)
        self.jobs = Jobs(settings, self.database, self.store, self.records, self.shelf, self.queues)
        self.batches = Batches(settings, self.database, self.records, self.queues)
        self.monitors = Monitors(settings, self.database, self.records, self.shelf)

    def pulse(self) -> None:
        """Say that a warmed worker is taking jobs."""
        with self.database.connection() as redis:
            redis.set(_WORKER_PULSE, 1, ex=3 * WORKER_PULSE_SECONDS)

    def forget_pulse(self) -> None:
        with self.database.connection() as redis:
            redis.delete(_WORKER_PULSE)

    def require_ready(self) -> None:
        with self.database.connection() as redis:
            worker_is_up = redis.exists(_WORKER_PULSE)
        if not worker_is_up:
            raise UnavailableError("No worker is ready. One may still be compiling its kernels.")
        self.store.put("ready", b"")
