"""The sweeper's and the watchdog's rules, on a real Redis with no worker to race against."""

import math
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from benchmarks.processes import Program, eventually, settings_environment
from dynascope.errors import InputError
from dynascope.series import as_series
from dynascope_cli.private_redis import private_redis
from dynascope_jobs.arrivals import Address, Samples, unpack
from dynascope_jobs.backend import Backend
from dynascope_jobs.database import key
from dynascope_jobs.errors import ConflictError, UnavailableError
from dynascope_jobs.jobs import result_key
from dynascope_jobs.monitors import MonitorSpec
from dynascope_jobs.queues import queue_name
from dynascope_jobs.records import decode, new_id
from dynascope_jobs.settings import Settings
from dynascope_jobs.specs import BatchSpec, JobRequest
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


def test_a_commit_repeated_after_the_job_was_deleted_spares_what_it_made(backend):
    id, ledger, product = submit(backend), Ledger(backend.database, 15), draft_series(backend)
    job, ending = ledger.claim(id), Ending("succeeded", {}, [product])
    ledger.commit(job, ending)
    backend.records.delete("job", "ada", id)
    ledger.commit(job, ending)
    free_storage(backend)
    assert backend.store.get(product.fields["objects"])


def test_a_deleted_batch_leaves_nothing_in_redis(backend):
    id = backend.batches.submit("ada", BatchSpec(jobs=[QUICK]), None)["id"]
    ledger = Ledger(backend.database, 15)
    ledger.hand_back(job := ledger.claim_in_batch(id))
    backend.jobs.cancel("ada", job["id"])
    backend.records.delete("batch", "ada", id)
    free_storage(backend)
    assert not redis_of(backend).keys(f"*{id}*")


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


def test_a_full_redis_takes_nothing_and_says_so_but_can_be_emptied(backend):
    series = backend.records.create(draft_series(backend))["id"]
    redis_of(backend).config_set("maxmemory", 1)
    with pytest.raises(UnavailableError, match="full"):
        submit(backend)
    backend.records.delete("series", "ada", series)
    for kind in ("job", "series"):
        assert backend.records.page(kind, "ada", None, 9) == ([], None)


def new_monitor(backend):
    return backend.monitors.create("ada", MonitorSpec(name="pump"), None)


def push(backend, monitor, values, **labels):
    samples = Samples.of((value, math.nan) for value in values)
    return backend.monitors.push([(Address.of(monitor["id"], labels), samples)])


def take_turn(backend, most_samples, silent=False):
    """Claim and commit the one watch that is due, and return the values that it took."""
    [watch] = backend.database.call("claim_watches", lease=15, most_samples=most_samples)
    values = unpack(watch["samples"])[0].tolist()
    step = {"id": watch["id"], "claim": watch["claim"], "taken": len(values), "silent": silent}
    backend.database.call("commit_watches", steps=[step | {"fields": {"wanted": 1}, "events": []}])
    return values


def test_a_push_repeated_after_a_lost_reply_counts_once(backend, monkeypatch):
    monitor, call = new_monitor(backend), backend.database.call
    monkeypatch.setattr(backend.database, "call", lambda *a, **k: call(*a, **k) and call(*a, **k))
    assert push(backend, monitor, [1, 2]) == 2
    assert backend.monitors.watches(monitor)[0]["samples_seen"] == 2


def test_a_backlog_is_taken_once_and_in_order_and_leaves_nothing(backend):
    monitor = new_monitor(backend)
    push(backend, monitor, range(10))
    taken = take_turn(backend, 3)
    push(backend, monitor, range(10, 14))
    for _ in range(4):
        taken += take_turn(backend, 3)
    assert taken == list(range(14))
    assert not redis_of(backend).strlen(key("inbox", Address.of(monitor["id"], {}).watch))


def test_a_new_label_set_replaces_a_silent_one_but_not_one_that_has_resumed(backend):
    backend = Backend(backend.settings.model_copy(update={"max_watches": 1}))
    monitor = new_monitor(backend)
    push(backend, monitor, [1], pump="a")
    take_turn(backend, 9, silent=True)
    push(backend, monitor, [2], pump="a")
    assert push(backend, monitor, [3], pump="b") == 0
    assert take_turn(backend, 9, silent=True) == [2]
    assert push(backend, monitor, [3], pump="b") == 1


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


def test_a_long_series_is_transformed_before_queueing_only_to_decide_a_refusal(backend):
    def submit_ramp(length, *transform, **settings):
        series = backend.shelf.draft(as_series(np.arange(float(length))), "ada", new_id())
        spec = QUICK | {"series": backend.records.create(series)["id"], "transform": transform}
        jobs = Backend(backend.settings.model_copy(update=settings)).jobs
        return jobs.submit("ada", JobRequest(**spec), None)["status"]

    with pytest.raises(InputError, match="constant"):
        submit_ramp(1_000, "difference")
    assert submit_ramp(200_000, "difference") == "queued"
    with pytest.raises(InputError, match="memory"):
        submit_ramp(200_000, "decimate", max_job_memory=1)
