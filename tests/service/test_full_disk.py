"""`dynascope serve` on a disk of 40 MB. However that fills, reads and deletes go on working."""

import shutil
from contextlib import ExitStack

import numpy as np
import pytest

from benchmarks.processes import CannotMountError, Service, eventually, filled, small_disk
from dynascope.result import npy_bytes
from tests.service.helpers import QUICK, WAVE, problem


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    service = Service(tmp_path_factory.mktemp("full"), workers=1, lease_seconds=2)
    with ExitStack() as stack:
        try:
            stack.enter_context(small_disk(service.data_dir, megabytes=40))
        except CannotMountError as error:
            pytest.skip(str(error))
        yield stack.enter_context(service)


def fill(service, path, **request):
    """Post until that is refused, and return the addresses of what was made."""
    made = []
    while (response := service.http.post(path, **request)).is_success:
        made.append(response.headers["location"])
    assert "full" in problem(response, 503)
    return made


def read_and_delete(service, addresses):
    for address in addresses:
        assert service.http.get(address).is_success
        assert service.http.delete(address).status_code == 204


def assert_recovers(service):
    eventually(lambda: shutil.disk_usage(service.data_dir).free > 30e6)
    assert service.ready().upload(np.zeros(1_000_000))
    assert service.run(**QUICK)["attempts"] == 1
    read_and_delete(service, [f"/v1/series/{s['id']}" for s in service.get("/v1/series")["items"]])


def test_a_disk_full_of_uploads_can_be_freed(service):
    made = []
    for length in (500_000, 50_000, 5_000, 500):
        made += fill(service, "/v1/series", content=npy_bytes(np.zeros(length)))
    assert service.get(f"{made[-1]}/values")["values"]
    read_and_delete(service, made)
    assert_recovers(service)
    assert "restarting" not in service.log.read_text()


def test_a_job_whose_result_does_not_fit_fails_at_its_first_attempt(service):
    job = service.ended(service.submit("simulate", params={"system": "sine", "length": 6_000_000}))
    assert (job["status"], job["attempts"]) == ("failed", 1)
    assert "48.0 MB are needed" in job["error"]["detail"]
    assert_recovers(service)


def test_a_disk_full_of_records_can_be_freed(service):
    series = fill(service, "/v1/series", content=npy_bytes(np.zeros(500_000)))
    names = np.random.default_rng(0).integers(10**18, size=(30, 2, 10)).astype(str)
    match = {"".join(name): "".join(value) for name, value in names}
    monitors = fill(service, "/v1/monitors", json={"name": "large", "match": match})
    assert "full" in problem(service.http.get("/readyz"), 503)
    read_and_delete(service, monitors)
    service.ready()
    read_and_delete(service, series)
    assert_recovers(service)
    assert "restarting" not in service.log.read_text()


def test_on_a_disk_that_another_program_filled_it_starts_and_deletes(service):
    series = [f"/v1/series/{service.upload(np.array(WAVE))}" for _ in range(20)]
    service.stop()
    with filled(service.data_dir):
        service.start()
        eventually(lambda: service.http.get("/readyz").status_code == 503, seconds=150)
        assert "full" in problem(service.http.post("/v1/jobs", json=QUICK), 503)
        read_and_delete(service, series)
    assert_recovers(service)
