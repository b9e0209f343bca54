"""What one job slot does with a message: claim, compute, commit."""

import time
from contextlib import suppress

import dynascope
from dynascope.errors import DynascopeError
from dynascope_jobs.backend import Backend
from dynascope_jobs.errors import Problem, UnavailableError
from dynascope_jobs.logs import log, log_event, logging_ids
from dynascope_jobs.records import Record
from dynascope_jobs.specs import JobSpec
from dynascope_worker.endings import success
from dynascope_worker.ledger import Ending, Ledger
from dynascope_worker.sharing import shared_params
from dynascope_worker.slots import Slots
from dynascope_worker.watchdog import Watchdog

# How long a batch keeps a slot: long enough to hide the queue's overhead, and short enough that
# a single job hardly waits.
_BATCH_TURN_SECONDS = 0.2
_OUTAGE_PAUSE_SECONDS = 2


class Runner:
    def __init__(self, backend: Backend, slots: Slots) -> None:
        self._backend = backend
        self._slots = slots
        self._ledger = Ledger(backend.database, backend.settings.lease_seconds)
        self._watchdog = Watchdog(backend.settings, self._ledger, slots)

    def run_job(self, id: str) -> None:
        if job := self._ledger.claim(id):
            self._run(job, turn_ends=0)

    def run_batch(self, id: str) -> None:
        job = self._ledger.claim_in_batch(id)
        if job and "more" in job:
            # One message per batch stays in the queue, for the next free slot anywhere.
            self._backend.queues.wake("batch", id)
        turn_ends = time.monotonic() + _BATCH_TURN_SECONDS
        while job:
            job = self._run(job, turn_ends)

    def _run(self, job: Record, turn_ends: float) -> Record | None:
        """Run one attempt. Until `turn_ends`, return the next job of its batch, claimed."""
        with logging_ids(job=job["id"], attempt=int(job["attempt"])):
            try:
                with (
                    self._watchdog.guarding(job) as attempt,
                    dynascope.execution(self._slots.threads, attempt.advance),
                ):
                    ending = self._attempt(job)
            except (UnavailableError, SystemExit) as interruption:
                # An outage or a SIGTERM is not the job's fault.
                with suppress(UnavailableError):
                    self._ledger.hand_back(job)
                if isinstance(interruption, SystemExit):
                    raise
                time.sleep(_OUTAGE_PAUSE_SECONDS)
                return None
            goes_on = time.monotonic() < turn_ends and not self._slots.stopping
            following = self._ledger.commit(job, ending, claim_next=goes_on)
            if "batch" not in job or ending.status == "failed":
                log_event(
                    f"job {ending.status}", seconds=round(time.monotonic() - attempt.began, 4)
                )
            return following

    def _attempt(self, job: Record) -> Ending:
        try:
            spec = self._spec(job)
            result = self._backend.jobs.checked_work(job["owner"], spec).run()
            return success(self._backend, job, spec, result)
        except UnavailableError:
            raise
        except DynascopeError as error:
            return Ending.failure(Problem.of(error))
        except MemoryError:
            detail = "The worker ran out of memory. Use a shorter slice or lighter parameters."
            return Ending.failure(Problem.saying(422, detail))
        except Exception:
            log.exception("job raised")
            detail = "The analysis met a fault in Dynascope. The worker's log has it by job id."
            return Ending.failure(Problem.saying(500, detail))

    def _spec(self, job: Record) -> JobSpec:
        if "batch" in job:
            plan = self._backend.batches.plan(job["owner"], job["batch"])
            if (index := int(job["index"])) in plan.refusals:
                raise dynascope.InputError(plan.refusals[index])
            spec = plan.job(index)
            if plan.shares_automatic:
                spec["params"] |= shared_params(self._backend, job, plan)
        else:
            spec = self._backend.jobs.spec(job)
        return JobSpec.of(spec)
