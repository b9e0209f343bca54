"""Jobs: submit, wait, follow, cancel, delete, and fetch artifacts."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field

from dynascope_api.answers import (
    Page,
    Paging,
    WebhookInfo,
    also_as,
    download,
    moment,
    page,
    webhook_info,
)
from dynascope_api.artifacts import artifact
from dynascope_api.caller import Caller, IdempotencyKey, Prefer, takes
from dynascope_jobs.backend import Backend
from dynascope_jobs.errors import ConflictError, Problem, ServiceError
from dynascope_jobs.jobs import Status
from dynascope_jobs.logs import log_event
from dynascope_jobs.records import Idempotency, Record, decode
from dynascope_jobs.specs import JobRequest

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


class Artifact(BaseModel):
    name: str
    url: str


class JobSummary(BaseModel):
    """A job without its result, as lists show it."""

    id: str
    name: str | None = None
    analysis: str | None = Field(None, description="Null only for a batch's malformed item.")
    status: Status
    progress: float
    series: str | None = Field(None, description="Null for an inline series, or for none.")
    channel: str | list[str] | None = None
    slice: dict[str, Any] | None = None
    transform: list[Any] = []
    window: dict[str, Any] | None = None
    params: dict[str, Any] = Field({}, description="Once it has succeeded, those really used.")
    summary: list[str] = Field([], description="The main findings, in plain words.")
    error: Problem | None = None
    warnings: list[str] = []
    artifacts: list[Artifact]
    batch: str | None
    webhook: WebhookInfo | None
    attempts: int
    created: datetime | None
    started: datetime | None
    ended: datetime | None


class Job(JobSummary):
    result: dict[str, Any] | None


def _summary(caller: Caller, job: Record, is_new: bool = False) -> JobSummary:
    outcome = decode(job, "outcome")
    artifacts = [
        Artifact(name=name, url=f"{router.prefix}/{job['id']}/artifacts/{name}")
        for name in outcome.pop("artifacts", [])
    ]
    return JobSummary(
        **caller.backend.batches.request(job) | outcome,
        **{name: moment(job, name) for name in ("created", "started", "ended")},
        id=job["id"],
        status=job["status"],
        progress=job.get("progress", 0),
        artifacts=artifacts,
        batch=job.get("batch"),
        webhook=webhook_info(caller, job, is_new),
        attempts=job.get("attempt", 0),
    )


def _json(caller: Caller, job: Record, is_new: bool = False) -> bytes:
    # The result is stored as JSON, and may be long: it is spliced in, not parsed again.
    head = _summary(caller, job, is_new).model_dump_json().encode()
    return b'%s,"result":%s}' % (head[:-1], caller.backend.jobs.result_json(job))


async def _answer(caller: Caller, job: Record, is_new: bool = False) -> Response:
    status = 202 if is_new and "ended" not in job else 200
    return Response(
        await run_in_threadpool(_json, caller, job, is_new), status, media_type="application/json"
    )


def _find(caller: Caller, id: str) -> Record:
    return caller.record("job", id)


FoundJob = Annotated[Record, Depends(_find)]


@router.post(
    "",
    status_code=202,
    response_model=Job,
    openapi_extra=takes(JobRequest),
    responses={200: {"model": Job, "description": "The job ended within `Prefer: wait`."}},
)
async def submit_job(
    caller: Caller, prefer: Prefer = "", idempotency_key: IdempotencyKey = None
) -> Response:
    """Queue an analysis. With `Prefer: wait=N` the answer is the ended job, if it ends in time."""
    job = await caller.submit(JobRequest, _queue, idempotency_key)
    log_event("job accepted", job=job["id"], analysis=decode(job, "document")["analysis"])
    job = await caller.waited_for("job", job, prefer)
    response = await _answer(caller, job, is_new=True)
    response.headers["Location"] = f"{router.prefix}/{job['id']}"
    return response


def _queue(backend: Backend, owner: str, spec: JobRequest, once: Idempotency | None) -> Record:
    return backend.jobs.submit(owner, spec, once)


@router.get("")
def list_jobs(caller: Caller, paging: Paging) -> Page[JobSummary]:
    """Single jobs, newest first, without their results. A batch lists its own."""
    return page(caller, "job", paging, partial(_summary, caller))


@router.get("/{id}", response_model=Job)
async def get_job(caller: Caller, job: FoundJob, prefer: Prefer = "") -> Response:
    return await _answer(caller, await caller.waited_for("job", job, prefer))


@router.post("/{id}/cancel", response_model=Job)
async def cancel_job(caller: Caller, id: str) -> Response:
    """Stop a queued or running job. One that has ended stays as it is."""
    job = await run_in_threadpool(caller.backend.jobs.cancel, caller.owner, id)
    return await _answer(caller, job)


@router.delete("/{id}", status_code=204)
def delete_job(caller: Caller, job: FoundJob) -> None:
    """Stop the job if it runs, and delete it. The series and models that it made stay."""
    if "batch" in job:
        raise ConflictError(f"This job is a row of batch {job['batch']}. Delete the batch.")
    caller.backend.records.delete("job", caller.owner, job["id"])


@router.get("/{id}/events", response_class=EventSourceResponse)
async def follow_job(caller: Caller, job: FoundJob) -> AsyncIterator[ServerSentEvent]:
    """A `progress` event at each change, then one `ended` event with the whole job."""
    told = None
    states = caller.changes.follow(job["id"], partial(caller.record, "job", job["id"]))
    # After a deletion or an outage the stream just ends; asking again tells why.
    with suppress(ServiceError):
        async with aclosing(states):
            async for state in states:
                news = {"status": state["status"], "progress": float(state.get("progress", 0))}
                if "ended" in state:
                    whole = await run_in_threadpool(_json, caller, state)
                    yield ServerSentEvent(event="ended", raw_data=whole.decode())
                elif news != told:
                    yield ServerSentEvent(event="progress", data=(told := news))


@router.get("/{id}/artifacts/{name}", response_class=Response, responses=also_as({"any": "*/*"}))
async def get_artifact(caller: Caller, job: FoundJob, name: str) -> Response:
    """A figure or a file of a succeeded job, made when it is first asked for."""
    data = await artifact(caller.backend, job, name)
    return download(data, name, mimetypes.guess_type(name)[0] or "application/octet-stream")
