"""Batches as their owner sees them: submitted, cancelled, and read as one table."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import ValidationError

from dynascope_jobs.database import Database
from dynascope_jobs.jobs import STATUSES, request_of
from dynascope_jobs.plan import Plan
from dynascope_jobs.queues import Queues
from dynascope_jobs.recent import Recent
from dynascope_jobs.records import Draft, Idempotency, Record, Records, decode, encode
from dynascope_jobs.settings import Settings
from dynascope_jobs.specs import BatchSpec, JobSpec
from dynascope_jobs.webhooks import webhook_fields

_ROWS_AT_ONCE = 1_000
_CACHE_BYTES = 32_000_000


class Batches:
    def __init__(
        self, settings: Settings, database: Database, records: Records, queues: Queues
    ) -> None:
        self._settings = settings
        self._database = database
        self._records = records
        self._queues = queues
        self._plans: Recent[Plan] = Recent(_CACHE_BYTES)

    def submit(self, owner: str, spec: BatchSpec, idempotency: Idempotency | None) -> Record:
        if earlier := self._records.replay("batch", idempotency):
            return earlier
        plan = Plan.of(spec, partial(self._records.get_many, "series", owner))
        total = str(len(plan))
        fields = dict.fromkeys((*STATUSES, "next"), "0") | {
            "status": "running",
            "total": total,
            "queued": total,
            "document": encode({"name": spec.name, "warnings": plan.warnings}),
        }
        draft = Draft("batch", owner, fields | webhook_fields(spec.webhook, self._settings))
        self._records.attach(draft, f"batches/{draft.id}.json", plan.model_dump_json().encode())
        record = self._records.create(draft, idempotency, self._settings.max_queued_batches)
        self._queues.wake("batch", record["id"])
        return record

    def cancel(self, owner: str, id: str) -> Record:
        self._records.get("batch", owner, id)
        self._database.call("cancel_batch", id=id)
        return self._records.get("batch", owner, id)

    def plan(self, owner: str, id: str) -> Plan:
        def fetch() -> bytes:
            batch = self._records.get("batch", owner, id)
            return self._records.fetch("batch", batch, batch["objects"])

        return self._plans.get(id, fetch, Plan.model_validate_json)

    def request(self, job: Record) -> dict[str, Any]:
        """What was asked of a job, whether it stands alone or in a batch."""
        if "batch" not in job:
            document: dict[str, Any] = decode(job, "document")
            return document
        return _request(self.plan(job["owner"], job["batch"]), int(job["index"]))

    def rows(self, batch: Record, indices: range) -> Iterator[dict[str, Any]]:
        """One row for each job, those not reached yet included."""
        for start in range(0, len(indices), _ROWS_AT_ONCE):
            yield from self._rows(batch, indices[start : start + _ROWS_AT_ONCE])

    def _rows(self, batch: Record, indices: range) -> list[dict[str, Any]]:
        owner, plan = batch["owner"], self.plan(batch["owner"], batch["id"])
        jobs = self._records.get_many("job", owner, (f"{batch['id']}-{i}" for i in indices))
        requests = [_request(plan, index) for index in indices]
        names = self._series_names(owner, {r["series"] for r in requests if r.get("series")})
        unreached = "queued" if batch["status"] == "running" else "cancelled"
        return [
            _row(index, request, job or {"status": unreached}, names)
            for index, request, job in zip(indices, requests, jobs, strict=True)
        ]

    def _series_names(self, owner: str, ids: set[str]) -> dict[str, str | None]:
        found = self._records.get_many("series", owner, ids)
        return {record["id"]: decode(record, "document").get("name") for record in found if record}


def _request(plan: Plan, index: int) -> dict[str, Any]:
    job = plan.job(index)
    series = job.get("series")
    # A spec that is not valid has nothing to show but its job's error.
    with suppress(ValidationError):
        stored = series if isinstance(series, str) else None
        return request_of(JobSpec.model_validate(job | {"series": stored}))
    return {}


def _row(
    index: int, request: dict[str, Any], job: Record, names: dict[str, str | None]
) -> dict[str, Any]:
    outcome = decode(job, "outcome")
    return {
        "index": index,
        "job": job.get("id"),
        "status": job["status"],
        "analysis": request.get("analysis"),
        "series": request.get("series"),
        "series_name": names.get(request.get("series", "")),
        "channel": request.get("channel"),
        "params": outcome.get("params", request.get("params", {})),
        "result": decode(job, "row") if "row" in job else None,
        "error": outcome.get("error", {}).get("detail"),
        "warnings": outcome.get("warnings", []),
    }
