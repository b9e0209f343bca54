"""The application, put together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

import dynascope
from dynascope_api.access import Access
from dynascope_api.changes import Changes
from dynascope_api.gate import Gate
from dynascope_api.metrics import RequestTimings
from dynascope_api.openapi import openapi_document
from dynascope_api.page import add_page
from dynascope_api.problems import RESPONSES, handle_errors
from dynascope_api.routes import (
    analyses,
    batches,
    health,
    jobs,
    models,
    monitors,
    outlines,
    prometheus,
    reports,
    series,
)
from dynascope_jobs.backend import Backend
from dynascope_jobs.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.backend = Backend(settings)
        app.state.changes = Changes(settings.redis_address())
        listener = asyncio.create_task(app.state.changes.listen())
        flusher = asyncio.create_task(app.state.timings.keep_flushing(app.state.backend))
        yield
        listener.cancel()
        flusher.cancel()
        await flusher

    app = FastAPIOffline(
        title="Dynascope",
        version=dynascope.__version__,
        description="What the dynamics of a time series are, and when they change.",
        lifespan=lifespan,
        responses=RESPONSES,
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        redoc_url=None,
        static_url="/static/docs",
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
    )
    for resource in (jobs, series, models, analyses, batches, monitors, prometheus, health):
        app.include_router(resource.router)
    app.include_router(outlines.router)
    app.include_router(reports.router)
    add_page(app)
    handle_errors(app)
    app.state.timings = RequestTimings()
    app.add_middleware(Gate, access=Access(settings), timings=app.state.timings)
    app.openapi = cache(lambda: openapi_document(app))  # type: ignore[method-assign]
    return app
