"""The least that a FastAPI and Celery service can do: a no-op task, awaited in the request."""

import os

from celery import Celery
from fastapi import FastAPI

_redis = os.environ["BARE_REDIS_URL"]
queue = Celery("bare", broker=_redis, backend=_redis)
api = FastAPI()


@queue.task(name="nothing")
def nothing() -> int:
    return 0


@api.post("/jobs")
def run() -> dict[str, int]:
    return {"result": nothing.delay().get()}
