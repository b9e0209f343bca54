"""The sweeper's and the watchdog's rules, on a real Redis with no worker to race against."""

import sys
import time
from pathlib import Path

import numpy as np
import pytest

from benchmarks.processes import Program, eventually, settings_environment
from dynascope.series import as_series
from dynascope_cli.private_redis import private_redis
from dynascope_jobs.backend import Backend
from dynascope_jobs.database import key
from dynascope_jobs.errors import ConflictError, UnavailableError
from dynascope_jobs.jobs import result_key
from dynascope_jobs.queues import queue_name
from dynascope_jobs.records import decode, new_id
from dynascope_jobs.settings import Settings
from dynascope_jobs.specs import JobRequest
from dynascope_worker.ledger import Ending, Ledger
from dynascope_worker.sweeper import free_storage, recover_jobs
from tests.service.helpers import QUICK


@pytest.fixture
def backend(tmp_path):
    with private_redis(tmp_path) as (command, url), Program(command, tmp_path):
        backend = Backend(Settings(data_dir=tmp_path, redis_url=url))
        eventually(Path(url.removeprefix("unix://")).exists)
        yield backend


def redis_of(backend):
    with backend.database.connection() as redis:
        return redis


def submit(backend):
    return backend.jobs.submit("ada", JobRequest(**QUICK), None)["id"]


def draft_series(backend):
    return backend.shelf.draft(as_series(np.arange(3.0)), "ada", new_id())


def test_a_lost_message_is_sent_again_once(backend):
    id, redis = submit(backend), redis_of(backend)
    redis.delete(queue_name("job"))
    for _ in range(2):
        redis.zincrby(key("waiting", "job"), -10, id)
        recover_jobs(backend)
        assert redis.llen(queue_name("job")) == 1


def test_a_superseded_attempt_commits_nothing_and_its_objects_are_swept(backend):
    id, ledger = submit(backend), Ledger(backend.database, lease=0)
    stale = ledger.claim(id)
    assert ledger.claim(id) is None
    recover_jobs(backend)
    current = ledger.claim(id)
    product, name = draft_series(backend), result_key(id, stale["attempt"], "npz")
    backend.store.put(name, b"stale")

    assert not ledger.renew(stale, 0.5)
    ledger.commit(stale, Ending("succeeded", {"result": "1"}, [product]))
    kept = draft_series(backend)
    for _ in range(2):  # as after a lost reply
        ledger.commit(current, Ending("succeeded", {"result": "2"}, [kept]))
    free_storage(backend)

    assert backend.records.get("job", "ada", id)["result"] == "2"
    assert [record["id"] for record in backend.records.page("series", "ada", None, 9)[0]] == [
        kept.id
    ]
    assert backend.store.get(name) is backend.store.get(product.fields["objects"]) is None
    assert backend.store.get(kept.fields["objects"])


def test_an_upload_that_never_got_its_record_is_swept(backend):
    draft = draft_series(backend)
    name = draft.fields["objects"]
    free_storage(backend)
    assert backend.store.get(name)
    redis_of(backend).zincrby(key("garbage"), -3_601, name)
    free_storage(backend)
    assert backend.store.get(name) is None
    with pytest.raises(UnavailableError):
        backend.records.create(draft)


def test_retention_is_opt_in_and_spares_what_has_not_ended(backend):
    ended, queued = submit(backend), submit(backend)
    backend.jobs.cancel("ada", ended)
    series = backend.records.create(draft_series(backend))["id"]
    time.sleep(0.01)

    def left(**retention):
        free_storage(Backend(backend.settings.model_copy(update=retention)))
        pages = (backend.records.page(kind, "ada", None, 9)[0] for kind in ("job", "series"))
        return {record["id"] for page in pages for record in page}

    assert (
        left() == left(result_retention_days=1, series_retention_days=1) == {ended, queued, series}
    )
    assert left(result_retention_days=1e-9) == {queued, series}
    assert left(series_retention_days=1e-9) == {queued}


def test_a_full_redis_takes_nothing_and_says_so(backend):
    redis_of(backend).config_set("maxmemory", 1)
    with pytest.raises(UnavailableError, match="full"):
        submit(backend)
    assert backend.records.page("job", "ada", None, 9) == ([], None)


def test_a_record_of_a_later_format_is_not_misread(backend):
    id = submit(backend)
    redis_of(backend).hset(key("job", id), "format", 99)
    with pytest.raises(ConflictError, match="Upgrade"):
        backend.records.get("job", "ada", id)


GLUTTON = """
import sys, time
from dynascope_jobs.backend import Backend
from dynascope_jobs.settings import Settings
from dynascope_worker.ledger import Ledger
from dynascope_worker.slots import Slots
from dynascope_worker.watchdog import Watchdog

settings = Settings()
ledger = Ledger(Backend(settings).database, 15)
with Watchdog(settings, ledger, Slots(1)).guarding(ledger.claim(sys.argv[1])):
    held = b"x" * 100_000_000
    time.sleep(60)
"""


def test_a_job_that_outgrows_the_memory_limit_is_ended_and_fails(backend):
    id = submit(backend)
    settings = settings_environment(
        redis_url=backend.settings.redis_address(), max_job_memory="50MB"
    )
    with Program([sys.executable, "-c", GLUTTON, id], backend.settings.data_dir, settings) as slot:
        slot.process.wait(30)
    job = backend.records.get("job", "ada", id)
    assert job["status"] == "failed"
    assert "50 MB of memory" in decode(job, "outcome")["error"]["detail"]
