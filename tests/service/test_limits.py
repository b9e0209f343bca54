"""A service with low limits, and with keys."""

import gzip
import re
import time

import httpx
import numpy as np
import pytest

from benchmarks.processes import Service, eventually
from tests.service.helpers import QUICK, WAVE, await_job, long_spec, problem, stored_files

PUBLIC = {"/healthz", "/readyz"}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    running = Service(
        tmp_path_factory.mktemp("limits"),
        api_keys="ada:ada-old,ada:ada-new,bo:bo-only",
        workers=1,
        max_upload_bytes="10MB",
        max_request_bytes="1MB",
        max_job_seconds=4,
        max_job_memory="200MB",
        max_queued_jobs=2,
        max_values=8_000_000,
        max_watches=2,
    )
    running.http.headers["Authorization"] = "Bearer ada-old"
    with running:
        yield running


def test_every_route_but_health_and_the_pages_needs_a_key(service):
    with httpx.Client(base_url=service.url) as stranger:
        for path, methods in stranger.get("/openapi.json").json()["paths"].items():
            for method in methods:
                for key in (
                    {},
                    {"Authorization": "Bearer ada"},
                    {"Authorization": "Basic ada-old"},
                ):
                    response = stranger.request(method, re.sub(r"{\w+}", "x", path), headers=key)
                    assert response.status_code == (200 if path in PUBLIC else 401), path
        assert stranger.get("/docs").is_success
        prefixed = {"X-Forwarded-Prefix": "/static"}
        assert stranger.get("/static/v1/jobs", headers=prefixed).status_code == 404
        assert stranger.get("/readyz", headers=prefixed).is_success
    assert "ada-old" not in service.log.read_text()


def test_owners_are_invisible_to_each_other_and_a_key_can_be_rotated(service):
    series = service.upload(np.array(WAVE))
    fit = service.run("tensor_fit", series=series, params={"method": "count", "bins": 8})
    monitor = service.http.post("/v1/monitors", json={"name": "private-pump"}).json()["id"]
    service.http.post(f"/v1/monitors/{monitor}/samples", json={"values": WAVE}).raise_for_status()
    owned = {
        "series": series,
        "jobs": fit["id"],
        "models": fit["result"]["model"],
        "batches": service.run_batch(jobs=[QUICK])["id"],
        "monitors": monitor,
    }
    other, rotated = {"Authorization": "Bearer bo-only"}, {"Authorization": "Bearer ada-new"}
    for kind, id in owned.items():
        assert service.http.get(f"/v1/{kind}", headers=other).json()["items"] == []
        for method in ("GET", "DELETE"):
            assert problem(service.http.request(method, f"/v1/{kind}/{id}", headers=other), 404)
        assert service.http.get(f"/v1/{kind}/{id}", headers=rotated).is_success
    assert problem(
        service.http.post("/v1/jobs", json=QUICK | {"series": series}, headers=other), 404
    )
    assert "private-pump" in service.http.get("/metrics").text
    assert not re.search("private-pump|succeeded", service.http.get("/metrics", headers=other).text)

    key = {"Idempotency-Key": "shared"}
    made = {
        service.http.post("/v1/jobs", json=QUICK, headers=h | key | {"Prefer": "wait=60"}).json()[
            "id"
        ]
        for h in (other, rotated)
    }
    assert len(made) == 2


def test_bodies_past_the_limit_are_refused(service):
    before = stored_files(service)
    line = b"1.0\n" * 250_000
    for content in (line * 11, iter([line] * 11), gzip.compress(line * 200, 1)):
        assert "limit" in problem(service.http.post("/v1/series", content=content), 413)
    assert "limit" in problem(service.http.post("/v1/series", files={"file": line * 11}), 413)
    assert "limit" in problem(service.http.post("/v1/jobs", content=b" " * 1_000_001), 413)
    assert problem(service.http.post("/v1/series", content=b"[" * 1_000_000), 413)
    assert problem(service.http.post("/v1/series", content=b"[" * 100_000), 422)
    assert stored_files(service) <= before


def test_a_job_forecast_to_pass_a_limit_is_refused_with_what_to_lower(service):
    slow = problem(service.http.post("/v1/jobs", json=long_spec(service)), 422)
    assert re.search(r"limit is 4 s\. Lower .+", slow)
    large = {"analysis": "simulate", "params": {"system": "logistic", "length": 7_000_000}}
    assert re.search(
        r"200 MB of memory\. Lower .*length",
        problem(service.http.post("/v1/jobs", json=large), 422),
    )


def test_a_job_may_make_no_longer_series_than_may_be_uploaded(service):
    spec = {"analysis": "simulate", "params": {"length": 3_000_000, "all_variables": True}}
    assert "9,000,000 values" in problem(service.http.post("/v1/jobs", json=spec), 413)


def test_a_full_queue_answers_429_and_a_job_past_its_time_fails_alone(service):
    [slot] = service.slots()
    id = service.submit(**long_spec(service, 90_000))
    await_job(service, id, status="running")
    slot.suspend()
    waiting = [service.submit(**QUICK) for _ in range(2)]
    response = service.http.post("/v1/jobs", json=QUICK)
    assert "full" in problem(response, 429)
    assert int(response.headers["retry-after"]) > 0
    bo = {"Authorization": "Bearer bo-only"}
    other = service.http.post("/v1/jobs", json=QUICK, headers=bo).headers["location"]
    time.sleep(4)
    slot.resume()
    assert "limit of 4 s" in service.ended(id)["error"]["detail"]
    assert [service.ended(id)["status"] for id in waiting] == ["succeeded"] * 2
    assert (
        service.http.get(other, headers=bo).json()["ended"] < service.ended(waiting[0])["started"]
    )


def test_label_sets_past_the_limit_are_left_out_with_a_warning(service):
    url = service.http.post("/v1/monitors", json={"name": "pumps"}).headers["location"]
    receipts = [
        service.http.post(f"{url}/samples", json={"values": [1], "labels": {"pump": pump}}).json()
        for pump in "abc"
    ]
    assert [receipt["accepted"] for receipt in receipts] == [1, 1, 0]
    monitor = eventually(lambda: service.get(url))
    assert (monitor["watch_count"], len(monitor["warnings"])) == (2, 1)
