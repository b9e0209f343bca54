"""One API process."""

import uvicorn

from dynascope_api.access import require_safe_binding
from dynascope_api.app import create_app
from dynascope_jobs.logs import start_logging
from dynascope_jobs.settings import Settings
from dynascope_jobs.starting import loading_for_good


def serve(settings: Settings, host: str, port: int) -> None:
    require_safe_binding(host, settings)
    settings.redis_address()
    start_logging(settings.log_level)
    with loading_for_good():
        app = create_app(settings)
    uvicorn.run(
        app,
        host=host,
        port=port,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        # Waits and event streams can be long; their clients ask again.
        timeout_graceful_shutdown=3,
    )
