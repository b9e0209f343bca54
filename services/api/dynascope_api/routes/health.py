"""Liveness and readiness."""

from fastapi import APIRouter

from dynascope_api.caller import Caller
from dynascope_api.lanes import PROBES

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """The API process is alive."""
    return {"status": "alive"}


@router.get("/readyz")
async def check_readiness(caller: Caller) -> dict[str, str]:
    """Redis, the store and a warmed worker all answer."""
    await PROBES.run(caller.backend.require_ready)
    return {"status": "ready"}
