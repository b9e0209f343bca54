"""`python -m dynascope_worker PART` runs one of a worker's processes."""

import sys

from dynascope_jobs.backend import Backend
from dynascope_jobs.logs import start_logging
from dynascope_jobs.settings import load_settings
from dynascope_worker.pool import run_pool
from dynascope_worker.steward import run_steward

PARTS = {"pool": run_pool, "steward": run_steward}

if __name__ == "__main__":
    settings = load_settings()
    start_logging(settings.log_level)
    PARTS[sys.argv[1]](Backend(settings))
