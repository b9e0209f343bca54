"""Jobs as their owner sees them: submitted, read, cancelled, and asked for artifacts."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, get_args

from pydantic_core import from_json

from dynascope.errors import InputError
from dynascope_jobs.database import Database
from dynascope_jobs.errors import UnavailableError
from dynascope_jobs.queues import Queues
from dynascope_jobs.records import Draft, Idempotency, Record, Records, decode, encode
from dynascope_jobs.settings import Settings
from dynascope_jobs.shelf import Shelf
from dynascope_jobs.specs import JobRequest, JobSpec
from dynascope_jobs.store import Store
from dynascope_jobs.webhooks import webhook_fields
from dynascope_jobs.work import Work, prepare

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
STATUSES = get_args(Status)

# Longer JSON goes to the object store, since Redis keeps everything in memory.
LONGEST_IN_RECORD = 8_000
_MOST_VALUES_TRANSFORMED = 100_000


def result_key(id: str, attempt: str, suffix: str) -> str:
    return f"results/{id}-{attempt}.{suffix}"


def artifacts_key(id: str) -> str:
    return f"artifacts/{id}/"


def request_of(spec: JobSpec) -> dict[str, Any]:
    """The spec as a job shows it: without the values of an inline series."""
    series = spec.series if isinstance(spec.series, str) else None
    return spec.model_dump(mode="json", exclude={"series", "webhook"}) | {"series": series}


@dataclass(frozen=True)
class Jobs:
    _settings: Settings
    _database: Database
    _store: Store
    _records: Records
    _shelf: Shelf
    _queues: Queues

    def checked_work(self, owner: str, spec: JobSpec) -> Work:
        work = prepare(spec, partial(self._shelf.load, owner), self._settings.limits)
        work.check(self._settings)
        return work

    def submit(self, owner: str, spec: JobRequest, idempotency: Idempotency | None) -> Record:
        if earlier := self._records.replay("job", idempotency):
            return earlier
        self._check(owner, spec)
        draft = Draft("job", owner, {"status": "queued", "document": encode(request_of(spec))})
        draft.fields.update(webhook_fields(spec.webhook, self._settings))
        if spec.series is not None and not isinstance(spec.series, str):
            inline = spec.series.model_dump_json(exclude_unset=True)
            if len(inline) > LONGEST_IN_RECORD:
                self._records.attach(draft, f"inputs/{draft.id}.json", inline.encode())
            else:
                draft.fields["inline"] = inline
        record = self._records.create(draft, idempotency, self._settings.max_queued_jobs)
        self._queues.wake("job", record["id"])
        return record

    def _check(self, owner: str, spec: JobSpec) -> None:
        # Transforming a long series can take as long as the job. If the series passes as it is,
        # what the transform alone could spoil is left to the worker's own check.
        if spec.transform and isinstance(spec.series, str):
            with suppress(InputError):
                series = self.checked_work(owner, spec.model_copy(update={"transform": []})).series
                if series and series.data.size > _MOST_VALUES_TRANSFORMED:
                    return
        self.checked_work(owner, spec)

    def spec(self, job: Record) -> dict[str, Any]:
        """What `submit` was given, for a job that has not ended."""
        spec: dict[str, Any] = decode(job, "document")
        if "inline" in job:
            spec["series"] = decode(job, "inline")
        elif "objects" in job:
            spec["series"] = from_json(self._records.fetch("job", job, job["objects"]))
        return spec

    def cancel(self, owner: str, id: str) -> Record:
        self._records.get("job", owner, id)
        self._database.call("cancel_job", id=id)
        return self._records.get("job", owner, id)

    def result_json(self, job: Record) -> bytes:
        if "committed" not in job or "result" in job:
            return job.get("result", "null").encode()
        return self._records.fetch("job", job, result_key(job["id"], job["committed"], "json"))

    def keep_artifact(self, job: Record, key: str, data: bytes) -> None:
        """Keep an artifact for the next request, if the store has room."""
        with suppress(UnavailableError):
            self._store.put(key, data)
            # The job may have been deleted while it was drawn.
            if self._records.get_many("job", job["owner"], [job["id"]]) == [None]:
                self._database.call("discard", object=key)

    def result_archive(self, job: Record) -> bytes:
        """The whole result of a job that has artifacts."""
        return self._records.fetch("job", job, result_key(job["id"], job["committed"], "npz"))
