"""One `dynascope serve` is stopped, killed and partly killed. Nothing that it accepted is lost."""

import socket
import stat
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import pytest

from benchmarks.processes import DYNASCOPE, Service, eventually, free_port, is_alive
from dynascope_api.uploads import remove_abandoned_uploads
from tests.service.helpers import QUICK, WAVE, await_job, long_spec, problem, stored_files

LEASE = 1


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    # A folder whose path is too long for a socket.
    folder = tmp_path_factory.mktemp("lifecycle") / ("deep" * 25)
    environment = {"TMPDIR": str(tmp_path_factory.mktemp("spool"))}
    with Service(folder, environment=environment, workers=1, lease_seconds=LEASE) as running:
        yield running


@pytest.mark.parametrize("end", [Service.stop, Service.kill])
def test_everything_survives_and_no_process_is_left(service, end):
    series = service.upload(np.array(WAVE))
    done = service.run(**QUICK)
    running = service.submit(**long_spec(service))
    await_job(service, running, status="running")
    queued = service.submit(**QUICK | {"series": series})
    processes = service.descendants()
    assert len(processes) >= 5

    end(service)
    eventually(lambda: not any(map(is_alive, processes)), seconds=10)
    service.start()
    service.ready()

    assert service.get(f"/v1/series/{series}/values")["values"] == WAVE
    assert service.get(f"/v1/jobs/{done['id']}") == done
    await_job(service, running, status="running", attempts=2)
    service.http.post(f"/v1/jobs/{running}/cancel")
    assert service.ended(queued)["result"] == done["result"]


def test_a_job_that_always_crashes_fails_after_three_attempts_and_sigterm_is_not_one(service):
    id = service.submit(**long_spec(service))
    await_job(service, id, status="running")
    service.descendants("dynascope_worker pool")[0].terminate()
    for attempt in (2, 3, 4):
        await_job(service, id, status="running", attempts=attempt)
        [slot] = service.slots()
        slot.kill()
    job = service.ended(id)
    assert (job["status"], job["attempts"]) == ("failed", 4)
    assert "three attempts" in job["error"]["detail"]
    assert service.run(**QUICK)["attempts"] == 1


def test_a_job_ten_times_longer_than_the_lease_runs_once(service):
    id = service.submit(**long_spec(service))
    await_job(service, id, status="running")
    time.sleep(10 * LEASE)
    job = service.http.post(f"/v1/jobs/{id}/cancel").json()
    assert (job["status"], job["attempts"]) == ("cancelled", 1)


def test_with_redis_down_requests_get_503_and_it_is_restarted(service):
    done = service.run(**QUICK)
    [supervisor], [redis] = [service.process], service.descendants("-server")
    supervisor.suspend()
    try:
        redis.kill()
        eventually(lambda: not is_alive(redis))
        for response in (service.http.post("/v1/jobs", json=QUICK), service.http.get("/readyz")):
            assert "Redis" in problem(response, 503)
            assert response.headers["retry-after"]
        assert service.http.get("/healthz").is_success
    finally:
        supervisor.resume()
    service.ready()
    assert service.get("/v1/jobs")["items"][0]["id"] == done["id"]
    assert service.run(**QUICK)["result"] == done["result"]


@contextmanager
def broken(folder):
    folder.mkdir(exist_ok=True)
    aside = folder.rename(folder.with_name("aside"))
    folder.touch()
    try:
        yield
    finally:
        folder.unlink()
        aside.rename(folder)


def test_with_the_store_down_a_job_waits_says_why_and_is_not_run_again_and_again(service):
    before = service.get("/v1/series")
    with broken(service.data_dir / "store"):
        assert "store" in problem(service.http.post("/v1/series", json={"values": WAVE}), 503)
        simulation = service.submit("simulate", params={"length": 100})
        await_job(service, simulation, status="queued", attempts=1)
        time.sleep(1.5)
        waiting = service.get(f"/v1/jobs/{simulation}")
        assert (waiting["attempts"], "store" in waiting["warnings"][0]) == (1, True)
        assert service.get("/v1/series") == before
    job = service.ended(simulation)
    assert (job["status"], job["warnings"]) == ("succeeded", [])
    assert len(service.get("/v1/series")["items"]) == len(before["items"]) + 1


def test_a_job_whose_result_alone_the_store_refuses_fails_and_leaves_nothing(service):
    with broken(service.data_dir / "store" / "series"):
        job = service.ended(service.submit("simulate", params={"length": 100}))
    assert (job["status"], job["attempts"]) == ("failed", 1)
    assert "store" in job["error"]["detail"]
    assert not [name for name in stored_files(service) if job["id"] in name]


def test_the_file_of_an_upload_that_a_kill_cut_short_is_removed(service):
    spool = Path(service.environment["TMPDIR"])
    with socket.create_connection(("127.0.0.1", service.port)) as upload:
        head = b"POST /v1/series HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\n"
        upload.sendall(head + bytes(2_000_000))
        [file] = eventually(lambda: [f for f in spool.glob("*upload*") if f.stat().st_size])
        with patch("tempfile.tempdir", str(spool)):
            remove_abandoned_uploads()  # as another API does at its start
        assert file.exists()
        service.descendants("dynascope_api")[0].kill()
    eventually(lambda: not file.exists())
    service.ready()


def test_redis_is_private_and_only_the_api_listens(service):
    assert stat.S_IMODE((service.data_dir / "redis").stat().st_mode) == 0o700
    sockets = [found for process in service.descendants() for found in process.net_connections()]
    listening = [tuple(found.laddr) for found in sockets if found.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", service.port)]


def refusal(service, *arguments, **environment):
    ended = subprocess.run(
        [*DYNASCOPE, *map(str, arguments)],
        env=service.environment | environment,
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 1
    [line] = ended.stderr.splitlines()
    return line


def test_a_start_that_cannot_work_is_refused_in_one_line(service, tmp_path):
    assert "Another Dynascope" in refusal(
        service, "serve", "--data-dir", service.data_dir, "--port", free_port()
    )
    assert "--port" in refusal(service, "serve", "--data-dir", tmp_path, "--port", service.port)
    assert "DYNASCOPE_REDIS_URL" in refusal(service, "worker")
    assert "DYNASCOPE_WORKERS" in refusal(service, "api", DYNASCOPE_WORKERS="many")
