"""One service where all is unusual: spawned processes, Redis's URL, another application's Celery
settings, a strict S3, and a path prefix."""

import re
from pathlib import Path

import numpy as np
import pytest
from redis import Redis

from benchmarks.processes import Program, Service, eventually, free_port
from dynascope_cli.private_redis import private_redis
from dynascope_jobs.backend import Backend
from dynascope_jobs.database.queues import QUEUE
from dynascope_jobs.errors import SetupError
from dynascope_jobs.settings import Settings
from tests.service.helpers import QUICK, WAVE, await_job, long_spec, loopback_server, problem

AS_ON_MACOS = """
from billiard import context

context._default_context._default_context = context._concrete_contexts["spawn"]
"""
OBJECTS = {}


def strict_s3(request, body):
    """It has no bulk delete, and answers as AWS does to a key without `s3:ListBucket`."""
    method, key = request[":method"], request[":path"]
    if method == "POST":
        return 501, {}, b""
    if method == "PUT":
        OBJECTS[key] = body
        return 200, {"ETag": '"1"'}, b""
    if method == "DELETE":
        OBJECTS.pop(key, None)
        return 204, {}, b""
    if key not in OBJECTS:
        return 403, {}, b""
    if "range" not in request:
        return 200, {"ETag": '"1"'}, OBJECTS[key]
    first, last = map(int, re.findall(r"\d+", request["range"]))
    span = f"bytes {first}-{last}/{len(OBJECTS[key])}"
    return 206, {"ETag": '"1"', "Content-Range": span}, OBJECTS[key][first : last + 1]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("platforms")
    (folder / "sitecustomize.py").write_text(AS_ON_MACOS)
    with (
        private_redis(folder) as (command, url),
        Program(command, folder / "server"),
        loopback_server(strict_s3) as s3,
    ):
        environment = {
            "PYTHONPATH": str(folder),
            "CELERY_BROKER_URL": "memory://",
            "CELERY_RESULT_BACKEND": "django-db",
            "AWS_ENDPOINT": f"http://{s3}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "key",
            "AWS_SECRET_ACCESS_KEY": "secret",
        }
        eventually(Path(url.removeprefix("unix://")).exists)
        with Service(
            folder,
            environment=environment,
            workers=1,
            redis_url=f"{url}?db=3&health_check_interval=30",
            store_url="s3://bucket",
            root_path="/lab",
        ) as running:
            running.redis = Redis.from_url(url)
            yield running


def test_spawned_slots_run_jobs_and_are_replaced(service):
    [slot] = service.descendants("billiard.spawn")
    id = service.submit(**long_spec(service, 500_000))
    await_job(service, id, status="running")
    service.http.delete(f"/v1/jobs/{id}")
    assert service.run(**QUICK)["attempts"] == 1
    assert service.descendants("billiard.spawn") != [slot]


def test_records_and_queue_are_in_the_database_that_the_url_names(service):
    service.run(**QUICK)
    assert list(service.redis.info("keyspace")) == ["db3"]


def test_ready_means_that_a_slot_answers_and_redis_takes_writes(service):
    service.redis.config_set("maxmemory", 1)
    assert "full" in problem(service.http.get("/readyz"), 503)
    service.redis.config_set("maxmemory", 0)
    [slot] = service.ready().descendants("billiard.spawn")
    slot.suspend()
    try:
        Backend(settings_of(service)).database.clear_heartbeat()
        assert "No worker" in problem(service.http.get("/readyz"), 503)
    finally:
        slot.resume()
    service.ready()


def settings_of(service):
    return Settings(redis_url=service.environment["DYNASCOPE_REDIS_URL"])


def test_artifacts_and_deletes_need_neither_listing_nor_bulk_delete(service):
    series = service.upload(np.array(WAVE))
    job = service.run(**QUICK)
    assert service.http.get(job["artifacts"][-1]["url"]).is_success
    for address in (f"/v1/jobs/{job['id']}", f"/v1/series/{series}"):
        service.http.delete(address)
    eventually(lambda: not [k for k in OBJECTS if re.search(f"{series}|results/{job['id']}", k)])


def test_the_prefix_may_be_kept_or_stripped_by_the_proxy(service):
    for path in ("/lab/v1/jobs", "/v1/jobs"):
        location = service.http.post(path, json=QUICK).headers["location"]
        assert location.startswith("/lab/v1/jobs/")
        assert service.http.get(location).is_success
    assert service.http.get("/lab/").is_success


@pytest.mark.parametrize("query", ["?db=3", "/3?health_check_interval=30&socket_keepalive=true"])
def test_celery_reads_a_tcp_url_as_redis_py_does(backend, query):
    server, port = Redis.from_url(backend.settings.redis_address()), free_port()
    server.config_set("bind", "127.0.0.1")
    server.config_set("port", port)
    url = f"redis://127.0.0.1:{port}{query}"
    Backend(Settings(data_dir=backend.settings.data_dir, redis_url=url)).database.queues.publish()
    assert Redis.from_url(url).llen(QUEUE) == 1
    assert list(server.info("keyspace")) == ["db3"]


def test_an_unknown_option_in_the_url_is_refused_at_the_start():
    with pytest.raises(SetupError, match=r"DYNASCOPE_REDIS_URL.*colour"):
        Backend(Settings(redis_url="redis://127.0.0.1?colour=red"))
