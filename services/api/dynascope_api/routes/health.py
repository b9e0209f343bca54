"""Liveness and readiness."""

from fastapi import APIRouter

from dynascope_api.caller import Caller

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def check_health() -> dict[str, str]:
    """The API process is alive."""
    return {"status": "alive"}


@router.get("/readyz")
def check_readiness(caller: Caller) -> dict[str, str]:
    """Redis, the store and a warmed worker all answer."""
    caller.backend.require_ready()
    return {"status": "ready"}
