"""Batches: many jobs, one table."""

from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field

from dynascope_api.answers import (
    Page,
    Paging,
    QueryOptions,
    WebhookInfo,
    also_as,
    described,
    download,
    moment,
    page,
    webhook_info,
)
from dynascope_api.caller import Caller, IdempotencyKey, Prefer, takes
from dynascope_api.lanes import EXPORTS
from dynascope_api.tables import table_file
from dynascope_jobs.backend import Backend
from dynascope_jobs.jobs import STATUSES, Status
from dynascope_jobs.logs import log_event
from dynascope_jobs.records import Idempotency, Record
from dynascope_jobs.specs import BatchSpec

router = APIRouter(prefix="/v1/batches", tags=["batches"])

_FORMATS = {
    "json": "application/json",
    "csv": "text/csv",
    "parquet": "application/vnd.apache.parquet",
}


class Batch(BaseModel):
    id: str
    name: str | None
    status: Literal["running", "finished"]
    total: int
    counts: dict[Status, int]
    progress: float = Field(description="The share of its jobs that have ended.")
    warnings: list[str]
    webhook: WebhookInfo | None
    created: datetime
    ended: datetime | None


class Row(BaseModel):
    index: int
    job: str | None = Field(description="Null until the job has started.")
    status: Status
    analysis: str | None
    series: str | None
    series_name: str | None
    channel: str | list[str] | None
    params: dict[str, Any]
    result: dict[str, Any] | None = Field(description="Its single values; the job has the rest.")
    error: str | None
    warnings: list[str]


class TableOptions(QueryOptions):
    format: Literal["json", "csv", "parquet"] | None = None
    cursor: int = Field(0, ge=0, description="For JSON, the last page's `next_cursor`.")
    limit: int = Field(1_000, ge=1, le=10_000, description="For JSON; a file has every row.")


def _view(caller: Caller, batch: Record, is_new: bool = False) -> Batch:
    total = int(batch["total"])
    return Batch(
        **described(batch),
        status=batch["status"],
        total=total,
        counts={status: batch[status] for status in STATUSES},
        progress=1 - (int(batch["queued"]) + int(batch["running"])) / total,
        ended=moment(batch, "ended"),
        webhook=webhook_info(caller, batch, is_new),
    )


@router.post(
    "",
    status_code=202,
    openapi_extra=takes(BatchSpec),
    responses={200: {"model": Batch, "description": "The batch ended within `Prefer: wait`."}},
)
async def submit_batch(
    caller: Caller, response: Response, prefer: Prefer = "", idempotency_key: IdempotencyKey = None
) -> Batch:
    """Queue a list of jobs, or one job crossed with series, channels and a grid of parameters."""
    batch = await caller.submit(BatchSpec, _queue, idempotency_key)
    log_event("batch accepted", batch=batch["id"], jobs=int(batch["total"]))
    batch = await caller.waited_for("batch", batch, prefer)
    response.status_code = 200 if "ended" in batch else 202
    response.headers["Location"] = f"{router.prefix}/{batch['id']}"
    return await run_in_threadpool(_view, caller, batch, is_new=True)


def _queue(backend: Backend, owner: str, spec: BatchSpec, once: Idempotency | None) -> Record:
    return backend.batches.submit(owner, spec, once)


@router.get("")
def list_batches(caller: Caller, paging: Paging) -> Page[Batch]:
    """The batches, newest first."""
    return page(caller, "batch", paging, partial(_view, caller))


@router.get("/{id}")
async def get_batch(caller: Caller, id: str, prefer: Prefer = "") -> Batch:
    batch = await run_in_threadpool(caller.record, "batch", id)
    return await run_in_threadpool(_view, caller, await caller.waited_for("batch", batch, prefer))


@router.post("/{id}/cancel")
def cancel_batch(caller: Caller, id: str) -> Batch:
    """Cancel every job that has not ended. The results so far stay."""
    return _view(caller, caller.backend.batches.cancel(caller.owner, id))


@router.delete("/{id}", status_code=204)
def delete_batch(caller: Caller, id: str) -> None:
    """Cancel the batch, and delete it with its jobs."""
    caller.backend.records.delete("batch", caller.owner, id)


@router.get("/{id}/results", response_model=Page[Row], responses=also_as(_FORMATS))
async def get_results(caller: Caller, id: str, options: Annotated[TableOptions, Query()]) -> Any:
    """One row for each job, in the `format` named here or in `Accept`."""
    batch, batches = await run_in_threadpool(caller.record, "batch", id), caller.backend.batches
    total, chosen = int(batch["total"]), caller.chosen_format(options.format, _FORMATS)
    if chosen != "json":
        table = await EXPORTS.run(table_file, batches.rows(batch, range(total)), chosen)
        return download(table, f"{id}.{chosen}", _FORMATS[chosen])
    stop = min(options.cursor + options.limit, total)
    rows = await run_in_threadpool(lambda: list(batches.rows(batch, range(options.cursor, stop))))
    return {"items": rows, "next_cursor": str(stop) if stop < total else None}
