"""The thread beside a running job. It keeps the lease, and ends the process when it must.

Nothing else can stop a compiled kernel. Celery then forks a fresh process from its warm parent.
"""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NoReturn

import psutil

from dynascope_jobs.errors import Problem, UnavailableError
from dynascope_jobs.logs import log_event
from dynascope_jobs.records import Record
from dynascope_jobs.settings import Settings
from dynascope_worker.ledger import Ending, Ledger
from dynascope_worker.slots import Slots

_TICK_SECONDS = 0.05
_RENEWAL_SECONDS = 0.5
_BACKSTOP_SECONDS = 60
_LONGEST_ALARM = 2**30


@dataclass
class Attempt:
    job: Record
    memory_before: int
    began: float = field(default_factory=time.monotonic)
    renewed: float = field(default_factory=time.monotonic)
    progress: float = 0.0

    def advance(self, share: float) -> None:
        self.progress = min(max(self.progress, float(share)), 1.0)


class Watchdog:
    def __init__(self, settings: Settings, ledger: Ledger, slots: Slots) -> None:
        self._settings = settings
        self._ledger = ledger
        self._slots = slots
        self._process = psutil.Process()
        self._attempt: Attempt | None = None
        # Held while judging, so that a verdict on one job cannot fall on the next.
        self._judging = threading.Lock()
        threading.Thread(target=self._watch, daemon=True).start()

    @contextmanager
    def guarding(self, job: Record) -> Iterator[Attempt]:
        self._attempt = Attempt(job, self._process.memory_info().rss)
        # Should a job hold the GIL, SIGALRM ends the process. Celery's own time limit would
        # leave a timer in the parent for each job, until that limit had passed.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(int(min(self._settings.max_job_seconds + _BACKSTOP_SECONDS, _LONGEST_ALARM)))
        try:
            yield self._attempt
        finally:
            signal.alarm(0)
            with self._judging:
                self._attempt = None

    def _watch(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            # Without Redis the job goes on; its commit will tell whether it was still wanted.
            with self._judging, suppress(UnavailableError):
                if self._attempt:
                    self._judge(self._attempt)

    def _judge(self, attempt: Attempt) -> None:
        if self._slots.stopping:
            with suppress(UnavailableError):
                self._ledger.hand_back(attempt.job)
            _leave(attempt, "job handed back")
        if limit := self._passed_limit(attempt):
            detail = (
                f"The job passed the limit of {limit}. Use a shorter slice or lighter parameters."
            )
            self._ledger.commit(attempt.job, Ending.failure(Problem.saying(422, detail)))
            _leave(attempt, "job passed a limit")
        if time.monotonic() - attempt.renewed > min(_RENEWAL_SECONDS, self._ledger.lease / 5):
            attempt.renewed = time.monotonic()
            if not self._ledger.renew(attempt.job, round(attempt.progress, 4)):
                _leave(attempt, "job no longer wanted")

    def _passed_limit(self, attempt: Attempt) -> str | None:
        seconds, memory = self._settings.max_job_seconds, self._settings.max_job_memory
        if time.monotonic() - attempt.began > seconds:
            return f"{seconds:,g} s"
        if self._process.memory_info().rss - attempt.memory_before > memory:
            return f"{memory / 1e6:,g} MB of memory"
        return None


def _leave(attempt: Attempt, why: str) -> NoReturn:
    log_event(why, job=attempt.job["id"])
    os._exit(0)
