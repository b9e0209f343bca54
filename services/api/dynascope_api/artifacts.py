"""Artifacts, made from the stored result when first asked for, and then kept."""

from anyio import to_process
from fastapi.concurrency import run_in_threadpool

from dynascope_jobs.backend import Backend
from dynascope_jobs.errors import NotFoundError
from dynascope_jobs.jobs import artifacts_key
from dynascope_jobs.records import Record, decode
from dynascope_jobs.work import result_type


async def artifact(backend: Backend, job: Record, name: str) -> bytes:
    offered = decode(job, "outcome").get("artifacts", [])
    if name not in offered:
        raise NotFoundError(
            f"This {job['status']} job has no artifact {name[:80]!r}. "
            f"It has {', '.join(offered) or 'none'}."
        )
    key = artifacts_key(job["id"]) + name
    data = await run_in_threadpool(backend.store.get, key)
    if not data:  # a power cut in mid-write can leave it empty
        request = await run_in_threadpool(backend.batches.request, job)
        archive = await run_in_threadpool(backend.jobs.result_archive, job)
        # Drawing holds the GIL for seconds, so it happens in another process.
        data = await to_process.run_sync(
            _make, request["analysis"], bool(request["window"]), archive, name
        )
        await run_in_threadpool(backend.jobs.keep_artifact, job, key, data)
    return data


def _make(analysis: str, windowed: bool, archive: bytes, name: str) -> bytes:
    return result_type(analysis, windowed).from_bytes(archive).artifacts()[name]()
