"""Two APIs and two workers that share only Redis and SeaweedFS, set up as compose would."""

import json

import httpx
import numpy as np
import pytest

from benchmarks.cluster import SECRETS, Cluster, compose_config
from benchmarks.faults import FAULTS, fault_run
from benchmarks.processes import settings_environment
from dynascope_jobs.settings import Settings
from tests.service.helpers import QUICK, WAVE, await_job, long_spec, problem


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), lease_seconds=3) as running:
        yield running


def test_compose_publishes_only_the_api_and_has_no_default_secret():
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    assert [name for name, service in services.items() if service.get("ports")] == ["api"]
    for name in SECRETS:
        refused = compose_config({key: value for key, value in SECRETS.items() if key != name})
        assert refused.returncode != 0
        assert name in refused.stderr


def test_compose_passes_on_every_setting_that_it_does_not_fix_itself():
    fixed = {"data_dir", "redis_url", "store_url", "api_keys"}
    given = settings_environment(**dict.fromkeys(Settings.model_fields.keys() - fixed, 7))
    services = json.loads(compose_config(SECRETS | given).stdout)["services"]
    for name in ("api", "worker"):
        assert given.items() <= services[name]["environment"].items()


def test_what_one_api_stores_the_other_serves(cluster):
    first, second = cluster.apis
    job = second.run(**QUICK | {"series": first.upload(np.array(WAVE))})
    assert first.get(f"/v1/jobs/{job['id']}") == job
    assert first.http.get(job["artifacts"][0]["url"]).content.startswith(b"\x89PNG")
    for program in (*cluster.apis, *cluster.workers):
        assert [path.name for path in program.folder.iterdir()] == ["log"]


def test_both_workers_take_jobs(cluster):
    api = cluster.apis[0]
    spec = long_spec(api)
    ids = [api.submit(**spec) for _ in range(2)]
    assert all(await_job(api, id, status="running") for id in ids)
    for id in ids:
        api.http.delete(f"/v1/jobs/{id}").raise_for_status()


def test_only_s3_can_be_reached_on_the_store_and_it_asks_for_keys(cluster):
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    assert services["store"]["network_mode"] == "none"
    [listening] = [c for c in cluster.relay.process.net_connections() if c.status == "LISTEN"]
    url = f"http://127.0.0.1:{listening.laddr.port}/dynascope/ready"
    assert httpx.get(url, trust_env=False).status_code == 403


def test_after_a_failover_that_leaves_connections_open_all_processes_move_on(cluster):
    before = [api.run(**QUICK) for api in cluster.apis]
    for _ in range(2):
        cluster.fail_over()
        for api, job in zip(cluster.apis, before, strict=True):
            assert api.ready().run(**QUICK)["result"] == job["result"]
    test_both_workers_take_jobs(cluster)


def test_every_job_ends_once_with_the_right_result_through_every_kind_of_fault(cluster):
    verdict = fault_run(cluster, jobs=80, faults=len(FAULTS), seconds=5, seed=1)
    assert (verdict.jobs, verdict.endings, verdict.wrong) == (80, 80, 0)


def test_with_the_store_down_requests_get_503(cluster):
    api = cluster.apis[0].ready()
    before = api.get("/v1/series")
    cluster.store.kill()
    assert "store" in problem(api.http.post("/v1/series", json={"values": WAVE}), 503)
    assert "store" in problem(api.http.get("/readyz"), 503)
    assert api.get("/v1/series") == before
