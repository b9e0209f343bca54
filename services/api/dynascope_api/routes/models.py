"""Fitted models, which outlive their job and their series."""

from datetime import datetime

from fastapi import APIRouter, Response
from pydantic import BaseModel

from dynascope_api.answers import Page, Paging, also_as, described, download, page
from dynascope_api.caller import Caller
from dynascope_jobs.records import Record

router = APIRouter(prefix="/v1/models", tags=["models"])

_NPZ = "application/octet-stream"


class ModelInfo(BaseModel, extra="allow"):
    """A model's identity, with its own description of itself."""

    id: str
    created: datetime
    job: str


def _view(record: Record) -> ModelInfo:
    return ModelInfo(**described(record))


@router.get("")
def list_models(caller: Caller, paging: Paging) -> Page[ModelInfo]:
    """The stored models, newest first."""
    return page(caller, "model", paging, _view)


@router.get("/{id}")
def get_model(caller: Caller, id: str) -> ModelInfo:
    return _view(caller.record("model", id))


@router.delete("/{id}", status_code=204)
def delete_model(caller: Caller, id: str) -> None:
    caller.backend.records.delete("model", caller.owner, id)


@router.get("/{id}/file", response_class=Response, responses=also_as({"npz": _NPZ}))
def get_model_file(caller: Caller, id: str) -> Response:
    """The model as an npz file, which `dynascope.Model.load` opens."""
    return download(
        caller.backend.shelf.file("model", caller.record("model", id)), f"{id}.npz", _NPZ
    )
