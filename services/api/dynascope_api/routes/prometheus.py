"""Prometheus: remote write in, metrics out."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.concurrency import run_in_threadpool
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from dynascope_api.answers import also_as
from dynascope_api.caller import Caller
from dynascope_api.metrics import OwnersMetrics
from dynascope_api.remote_write import Router
from dynascope_jobs.backend import Backend
from dynascope_jobs.errors import QueueFullError, UnavailableError

router = APIRouter(tags=["prometheus"])

_routers: dict[str, tuple[list[str], Router]] = {}
_PROTOBUF = {
    media_type: {"schema": {"type": "string", "format": "binary"}}
    for media_type in ("application/x-protobuf", "application/octet-stream")
}


@router.post(
    "/api/v1/write",
    status_code=204,
    openapi_extra={"requestBody": {"required": True, "content": _PROTOBUF}},
)
async def remote_write(caller: Caller) -> None:
    """Prometheus remote write 1.0. Each series goes to the monitors whose `match` it fits."""
    if "io.prometheus.write.v2" in caller.request.headers.get("content-type", ""):
        raise HTTPException(415, "Only remote write 1.0 is read: send prometheus.WriteRequest.")
    await run_in_threadpool(_take_in, caller.backend, caller.owner, await caller.body())


def _take_in(backend: Backend, owner: str, body: bytes) -> None:
    routes = _router(backend, owner)
    try:
        backend.monitors.push(routes.arrivals(body, backend.settings.max_request_bytes))
    except QueueFullError as error:
        # Prometheus drops what got a 429, and sends again what got a 503.
        raise UnavailableError(str(error)) from None


def _router(backend: Backend, owner: str) -> Router:
    # A monitor's `match` never changes, so the ids say whether a router is still right.
    ids, known = backend.monitors.ids(owner), _routers.get(owner)
    if known is None or known[0] != ids:
        monitors = filter(None, backend.records.get_many("monitor", owner, ids))
        known = _routers[owner] = ids, Router(monitors)
    return known[1]


@router.get("/metrics", response_class=Response, responses=also_as({"text": "text/plain"}))
async def get_metrics(caller: Caller) -> Response:
    """The caller's monitors, jobs and requests, and the depth of the queues."""
    await caller.request.app.state.timings.flush(caller.backend)
    text = await run_in_threadpool(generate_latest, OwnersMetrics(caller.backend, caller.owner))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)
