"""A job as one HTML file."""

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from pydantic_core import from_json

from dynascope_api.answers import also_as, download
from dynascope_api.artifacts import artifact
from dynascope_api.caller import Caller
from dynascope_api.routes.jobs import FoundJob, get_job
from dynascope_jobs.records import decode
from dynascope_jobs.report import figure_names, report_html

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


@router.get("/{id}/report", response_class=Response, responses=also_as({"html": "text/html"}))
async def get_report(caller: Caller, job: FoundJob) -> Response:
    """The job as one self-contained page: findings, figures, parameters and papers to cite."""
    names = figure_names(decode(job, "outcome").get("artifacts", []))
    figures = {name: await artifact(caller.backend, job, name) for name in names}
    answer = await get_job(caller, job)
    page = await run_in_threadpool(_write, caller, bytes(answer.body), figures)
    return download(page.encode(), f"{job['id']}.html", "text/html")


def _write(caller: Caller, job_json: bytes, figures: dict[str, bytes]) -> str:
    document = from_json(job_json)
    [series] = caller.backend.records.get_many("series", caller.owner, [document["series"] or ""])
    return report_html(document, figures, decode(series, "document")["name"] if series else None)
