import io
import json
import math

import numpy as np
import polars
import pytest

import dynascope
from benchmarks.processes import eventually
from tests.service.helpers import QUICK, WAVE, long_spec, problem, stored_files

NETWORK = {"analysis": "ordinal_network"}


def wave(period):
    return np.sin(2 * np.pi * np.arange(2_000) / period)


def rows_of(service, batch, **query):
    return service.get(f"/v1/batches/{batch['id']}/results", **query)["items"]


def test_a_bad_item_fails_alone_with_its_reason(service):
    bad = [
        {"analysis": "tea_leaves"},
        QUICK | {"series": "x"},
        {"colour": 1},
        QUICK | {"params": {"lag": 0}},
    ]
    batch = service.run_batch(jobs=[QUICK, *bad, QUICK])
    assert batch["status"] == "finished"
    assert batch["counts"] == {
        "queued": 0,
        "running": 0,
        "succeeded": 2,
        "failed": 4,
        "cancelled": 0,
    }
    rows = rows_of(service, batch)
    for row, cause in zip(rows[1:5], ["no analysis", "no series", "colour", "lag"], strict=True):
        assert cause in row["error"]
        assert cause in service.get(f"/v1/jobs/{row['job']}")["error"]["detail"]
    job = service.get(f"/v1/jobs/{rows[5]['job']}")
    assert job["result"]["nodes"] == rows[5]["result"]["nodes"]
    assert service.http.get(job["artifacts"][0]["url"]).is_success
    assert "batch" in problem(service.http.delete(f"/v1/jobs/{job['id']}"), 409)


def test_infinity_in_a_batch_fails_its_job_and_is_not_taken_for_null(service):
    infinite = QUICK | {"series": {"values": [*WAVE, math.inf]}}
    recurrence = {"analysis": "recurrence", "series": {"values": WAVE}}
    for spec in (
        {"jobs": [infinite]},
        {"job": infinite},
        {"job": recurrence, "grid": {"threshold": [math.inf]}},
    ):
        id = service.http.post("/v1/batches", content=json.dumps(spec)).json()["id"]
        [row] = rows_of(service, service.ended(id, "batches"))
        assert "finite" in row["error"]


def test_malformed_items_cannot_blow_up_the_table_or_their_errors(service):
    junk = [QUICK | {"params": {f"p{i}.{n}": n for n in range(90)}} for i in range(5)]
    batch = service.run_batch(jobs=[QUICK | {"channel": "x" * 100_000}, *junk, QUICK])
    csv = service.http.get(f"/v1/batches/{batch['id']}/results", params={"format": "csv"})
    table = polars.read_csv(io.BytesIO(csv.content))
    assert table.width < 300
    assert table["dimension", "lag"].row(-1) == (4, 2)
    assert len(table["error"][0]) < 2_100
    assert "Choose from" in table["error"][0]


def test_series_channels_and_a_grid_cross_into_one_table(service):
    tables = [np.column_stack([wave(17.3 + i), wave(29.1 + i)]) for i in range(2)]
    series = [service.upload(table, name="=1+1") for table in tables]
    grid = {"dimension": [3, 5], "lag": [2, 4]}
    batch = service.run_batch(job=NETWORK, series=series, each_channel=True, grid=grid)
    expected = [
        (
            series[i],
            str(c + 1),
            d,
            lag,
            dynascope.ordinal_network(tables[i][:, c], dimension=d, lag=lag).edges,
        )
        for i in range(2)
        for c in range(2)
        for d in grid["dimension"]
        for lag in grid["lag"]
    ]
    url = f"/v1/batches/{batch['id']}/results"
    parquet = polars.read_parquet(service.http.get(url, params={"format": "parquet"}).content)
    assert parquet["series", "channel", "dimension", "lag", "edges"].rows() == expected
    csv = polars.read_csv(io.BytesIO(service.http.get(url, headers={"Accept": "text/csv"}).content))
    assert csv["edges"].to_list() == parquet["edges"].to_list()
    assert not csv["series_name"][0].startswith("=")
    first = service.get(url, limit=10)
    rest = service.get(url, cursor=first["next_cursor"])
    assert [row["index"] for row in first["items"] + rest["items"]] == list(range(16))
    assert rest["next_cursor"] is None


def test_automatic_parameters_are_shared_unless_told_otherwise(service):
    series = [
        service.upload(wave(period), step=step) for period, step in ((21, 1), (41, 1), (81, 2))
    ]
    each = service.run_batch(job=NETWORK, series=series, auto="each")
    own = [row["params"]["lag"] for row in rows_of(service, each)]
    assert own == sorted(set(own))
    once = service.run_batch(job=NETWORK, series=series)
    [shared] = {
        (row["params"]["dimension"], row["params"]["lag"]) for row in rows_of(service, once)
    }
    assert shared[1] in own
    assert "different steps" in once["warnings"][0]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({}, "either `jobs`"),
        ({"jobs": []}, "at least 1"),
        ({"jobs": [QUICK], "grid": {"lag": [1]}}, "go with `job`"),
        ({"job": NETWORK}, "needs `series`"),
        ({"job": QUICK, "grid": {f"lag.{i}": [1, 2] for i in range(20_000)}}, "at most 100"),
        ({"job": QUICK, "grid": {"lags": [1]}}, "no parameter 'lags'"),
        (
            {"job": QUICK, "grid": {"lag": list(range(400)), "dimension": list(range(400))}},
            "160,000",
        ),
    ],
)
def test_a_batch_that_cannot_work_is_refused(service, spec, cause):
    assert cause in problem(service.http.post("/v1/batches", json=spec), 422)


def test_a_single_job_overtakes_a_large_batch_which_can_be_cancelled_and_deleted(service):
    series = service.upload(wave(31.7))
    grid = {"lag": list(range(1, 101)), "dimension": [3] * 1_000}
    response = service.http.post(
        "/v1/batches", json={"job": NETWORK | {"series": series}, "grid": grid}
    )
    url = response.headers["location"]
    assert (response.status_code, response.json()["total"]) == (202, 100_000)
    eventually(lambda: service.get(url)["counts"]["succeeded"] > 20)
    service.run(**QUICK)
    assert service.get(url)["counts"]["queued"] > 90_000

    batch = service.http.post(f"{url}/cancel").json()
    assert batch["status"] == "finished"
    assert batch["counts"]["succeeded"] + batch["counts"]["cancelled"] == 100_000
    assert rows_of(service, batch, limit=1)[0]["status"] == "succeeded"
    assert rows_of(service, batch, cursor=99_999)[0]["status"] == "cancelled"
    service.http.delete(url).raise_for_status()
    eventually(lambda: not any(batch["id"] in name for name in stored_files(service)))
    assert problem(service.http.get(f"/v1/jobs/{batch['id']}-0"), 404)


def test_cancelling_a_batch_frees_the_slots_of_its_running_jobs(service):
    url = service.http.post("/v1/batches", json={"jobs": [long_spec(service)] * 3}).headers[
        "location"
    ]
    eventually(lambda: service.get(url)["counts"]["running"] == 2)
    assert service.http.post(f"{url}/cancel").json()["counts"]["cancelled"] == 3
    assert service.run(**QUICK)["attempts"] == 1
