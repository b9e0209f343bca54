"""Jobs, batches and monitors, against a real service."""

import numpy as np
import pytest

import dynascope
from benchmarks.processes import eventually
from dynascope_client import JobError, ServiceError

WAVE = np.sin(np.arange(1_500) / 4) + np.random.default_rng(0).normal(0, 0.05, 1_500)
ENDLESS = {"length": 1_000_000, "step": 10, "substeps": 10_000}


def test_a_job_gives_the_librarys_answer(client):
    shares = []
    job = client.run(
        "ordinal_network",
        WAVE,
        dimension=np.int64(4),
        slice=(100, None),
        transform="difference",
        progress=shares.append,
    )
    expected = dynascope.ordinal_network(np.diff(WAVE[100:]), dimension=4)
    assert (job["edges"], job.params) == (expected.edges, expected.params)
    assert str(job).startswith(expected.summary()[0])
    assert shares[-1] == 1
    assert b"<graphml" in job.artifact("network.graphml")


def test_a_listed_job_fetches_its_result_when_asked(client):
    job = client.run("ordinal_network", WAVE, window=500)
    listed = next(found for found in client.list_jobs() if found.id == job.id)
    assert listed.result is None
    assert listed["starts"] == job["starts"]
    job.delete()
    with pytest.raises(ServiceError, match="There is no job"):
        listed.refresh()


def test_a_refusal_names_the_parameter(client):
    with pytest.raises(ServiceError, match=r"^dimension: "):
        client.run("ordinal_network", WAVE, dimension=1)


def test_a_job_outlives_a_timeout_and_can_be_cancelled(client):
    job = client.submit("simulate", **ENDLESS)
    try:
        with pytest.raises(TimeoutError):
            job.wait(timeout=0.05)
    finally:
        job.cancel()
    assert job.wait().status == "cancelled"
    assert "cancelled" in job.report()
    with pytest.raises(KeyError, match="cancelled"):
        job["series"]


def test_run_raises_for_a_job_that_fails(client):
    with pytest.raises(JobError) as raised:
        client.run("simulate", system="henon", a=9, length=500)
    assert str(raised.value) == raised.value.job.error.detail


def test_a_model_is_used_and_saved(client, tmp_path):
    model = client.model(client.run("tensor_fit", WAVE, method="count", bins=10)["model"])
    made = client.series(client.run("tensor_regenerate", model=model, length=50)["series"])
    model.save(tmp_path / "model.npz")
    here = dynascope.tensor_regenerate(dynascope.Model.load(tmp_path / "model.npz"), length=50)
    np.testing.assert_array_equal(made.to_numpy(), here.values)


def test_a_batch_becomes_a_dataframe(client):
    series = [client.upload(WAVE, name="wave"), WAVE**2]
    batch = client.submit_batch("ordinal_network", series, grid={"dimension": range(3, 5)}, lag=2)
    assert batch.wait().counts["succeeded"] == 4
    expected = [
        dynascope.ordinal_network(values, dimension=dimension, lag=2).edges
        for values in (WAVE, WAVE**2)
        for dimension in (3, 4)
    ]
    assert [row.result["edges"] for row in batch.rows()] == expected
    assert batch.to_polars()["edges"].to_list() == batch.to_pandas()["edges"].tolist() == expected


def test_a_table_alone_is_one_series_of_a_batch(client):
    batch = client.submit_batch("change_points", np.c_[WAVE, WAVE**2], each_channel=True)
    assert batch.wait().counts["succeeded"] == batch.total == 2


def test_a_bad_job_of_a_batch_fails_alone(client):
    specs = [client.spec("simulate", length=length) for length in (10, -1)]
    rows = list(client.submit_jobs(specs).wait().rows())
    assert [row.status for row in rows] == ["succeeded", "failed"]
    assert rows[1].error.startswith("length: ")


def test_a_monitor_reports_a_change_and_is_reset(client):
    noise = np.random.default_rng(1).normal(size=3_000)
    monitor = client.create_monitor("pump", window=100, baseline_windows=10)
    assert monitor.push(np.r_[np.nan, noise, WAVE], labels={"site": "a"}).accepted == 4_501
    [event, *_] = eventually(monitor.events)
    assert (event.kind, event.labels) == ("changed", {"site": "a"})
    assert event.index > 3_000
    assert event not in monitor.events(after=event.number)
    assert monitor.refresh().watches[0].state == "changed"
    assert monitor.reset().state == "learning"
    monitor.delete()


def test_a_monitor_drops_repeated_times(client):
    monitor = client.create_monitor("clocked")
    times = np.datetime64("2024-01-01T00:00") + np.arange(5)
    assert [monitor.push(WAVE[:5], times).dropped for _ in range(2)] == [0, 5]
    monitor.delete()
