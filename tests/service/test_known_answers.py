"""Real series, uploaded as they were saved, give their known answers through the whole service."""

import numpy as np
import pytest

MEASURES = (
    "nodes",
    "edges",
    "mean_out_degree",
    "out_degree_variance",
    "mean_shortest_path",
    "diameter",
    "permutation_entropy",
)


@pytest.fixture(scope="module")
def load(service, data):
    series = service.upload((data / "german_load.csv").read_bytes(), column=3)
    return {"series": series, "slice": {"stop": 9_976}}


def measures(job):
    return [job["result"][name] for name in MEASURES]


def test_the_lasers_network(service, data):
    series = service.upload((data / "laser.npy").read_bytes())
    job = service.run("ordinal_network", series=series, params={"dimension": 6, "lag": 2})
    assert measures(job) == pytest.approx(
        [190, 603, 3.173684, 4.311939, 6.309412, 15, 0.569810], abs=1e-6
    )


def test_german_loads_network(service, load):
    job = service.run("ordinal_network", **load, params={"dimension": 6, "lag": 1})
    assert measures(job) == pytest.approx(
        [235, 441, 1.876596, 1.895410, 6.487616, 15, 0.508560], abs=1e-6
    )


@pytest.mark.parametrize(
    "params", [{}, {"recurrence": {"dimension": 3, "lag": 6, "rate": 0.05, "lags": 1_000}}]
)
def test_german_load_has_a_week_and_a_day(service, load, params):
    peaks = service.run("spike_spectrum", **load, params=params)["result"]["peaks"]
    assert [peak["period_time"] / 3_600 for peak in peaks[:2]] == [168, 24]


def test_the_british_grid_keeps_its_step(service, data):
    series = service.get(
        f"/v1/series/{service.upload((data / 'gb_grid_frequency.csv').read_bytes())}"
    )
    assert (series["time"]["kind"], series["time"]["step"]) == ("clock", 15)


@pytest.mark.parametrize(("system", "rate"), [(1, 0.1), (2, 0.1), (3, 0.05)])
def test_the_authors_trajectories_give_their_rates(service, data, system, rate):
    folder = data / "rossler_authors"
    series = service.upload((folder / f"Y_{system}.csv").read_bytes())
    params = {"rate": rate, "lags": 1_000, "standardize": False}
    found = service.run("recurrence", series=series, params=params)["result"]["tau_recurrence_rate"]
    np.testing.assert_allclose(
        found, np.loadtxt(folder / f"tau_rr_{system}.csv"), rtol=0, atol=1e-6
    )


def test_a_regenerated_lorenz_series_has_the_entropy_and_complexity_of_held_out_data(service):
    def simulated(seed):
        params = {"system": "lorenz", "length": 100_000, "seed": seed}
        return service.run("simulate", params=params)["result"]["series"]

    def place(series):
        job = service.run("ordinal_network", series=series, params={"dimension": 6, "lag": 1})
        return [job["result"][name] for name in ("permutation_entropy", "statistical_complexity")]

    model = service.run("tensor_fit", series=simulated(1), params={"method": "count"})["result"][
        "model"
    ]
    made = service.run("tensor_regenerate", params={"model": model, "length": 50_000})["result"][
        "series"
    ]
    assert place(made) == pytest.approx(place(simulated(2)), rel=0.02)
