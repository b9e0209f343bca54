"""Automatic parameters that all the series of a batch share, so that its rows can be compared."""

from contextlib import suppress
from functools import lru_cache
from typing import Any

from pydantic_core import from_json

from dynascope.analysis import Params, plain
from dynascope.errors import InputError
from dynascope_jobs.backend import Backend
from dynascope_jobs.database import key
from dynascope_jobs.errors import NotFoundError
from dynascope_jobs.plan import Plan
from dynascope_jobs.records import Record, encode
from dynascope_jobs.specs import JobSpec

_SERIES_CONSULTED = 7
_POINTS_REMEMBERED = 1_000


def shared_params(backend: Backend, job: Record, plan: Plan) -> Params:
    """The values for the job's point of the grid; the first job to need them works them out."""
    point = int(job["index"]) % plan.points
    params: Params = from_json(_agreed(backend, job["owner"], job["batch"], point))
    return params


@lru_cache(_POINTS_REMEMBERED)
def _agreed(backend: Backend, owner: str, batch: str, point: int) -> str:
    with backend.database.connection() as redis:
        shared: str | None = redis.hget(key("resolved", batch), point)
    if shared is not None:
        return shared
    chosen = _typical_choice(backend, owner, backend.batches.plan(owner, batch), point)
    return str(
        backend.database.call("share_resolved", batch=batch, point=point, params=encode(chosen))
    )


def _typical_choice(backend: Backend, owner: str, plan: Plan, point: int) -> Params:
    """The median of what a few evenly spread series would choose for themselves."""
    count = len(plan.inputs)
    stride = -(-count // _SERIES_CONSULTED)
    choices = []
    for position in sorted(range(count), key=lambda position: position % stride):
        with suppress(InputError, NotFoundError):
            spec = JobSpec.model_validate(plan.job(position * plan.points + point))
            work = backend.jobs.checked_work(owner, spec)
            given, chosen = plain(work.params), plain(work.resolved())
            choices.append({name: chosen[name] for name in chosen if chosen[name] != given[name]})
        if len(choices) == _SERIES_CONSULTED:
            break
    return sorted(choices, key=_numbers)[len(choices) // 2] if choices else {}


def _numbers(value: Any) -> list[float]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [number for item in items for number in _numbers(item)]
    return [value] if isinstance(value, int | float) else []
