"""`python -m dynascope_worker pool`, or `steward`, runs one of a worker's two processes."""

import sys

from dynascope_jobs.starting import loading_for_good

if __name__ == "__main__":
    with loading_for_good():
        from dynascope_jobs.backend import Backend
        from dynascope_jobs.logs import start_logging
        from dynascope_jobs.settings import load_settings

        if sys.argv[1] == "pool":
            from dynascope_worker.pool import run_pool as run
        else:
            from dynascope_worker.steward import run_steward as run

    settings = load_settings()
    start_logging(settings.log_level)
    run(Backend(settings))
