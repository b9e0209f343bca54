"""Recurrence rates and RQA beside pyunicorn, accrqa and plain NumPy."""

from functools import partial

import numpy as np

import dynascope
from benchmarks.contests.recurrence import (
    nearly_same_rates,
    numpy_rates,
    pyunicorn_rates,
    same_rates,
)
from benchmarks.contests.rqa import accrqa_measures, same_measures
from benchmarks.harness import Figure, Race, peak_memory
from dynascope.recurrence import RecurrenceOptions, tau_recurrence

STATE = {"dimension": 3, "lag": 8, "standardize": False, "metric": "chebyshev", "threshold": None}
PEERS = {"pyunicorn": pyunicorn_rates, "NumPy": numpy_rates}


def entries():
    chaos = dynascope.simulate(system="rossler", a=0.42, step=0.2, length=10**6).values
    chaos = chaos / chaos.std()
    for length in (2_000, 5_000, 10_000):
        yield rates("fixed threshold", chaos[:length], PEERS, threshold=0.3)
        yield rates("fixed rate", chaos[:length], PEERS, rate=0.05)
    yield rates(
        "Euclidean, fixed rate", chaos[:5_000], ["pyunicorn"], rate=0.05, metric="euclidean"
    )
    yield rates("fixed threshold", chaos, ["NumPy"], threshold=0.3)
    yield Figure("recurrence, 1,000,000 points over 1,000 lags: memory", memory)
    yield Race(
        "tau-recurrence rate, 1,000 windows of 1,201 points in 8 dimensions",
        partial(windows, chaos[:2_200]),
    )

    yield lines("chaos", chaos[:2_000], 0.3)
    yield lines("chaos", chaos[:20_000], 0.3)
    yield lines("noise", np.random.default_rng(0).normal(size=10_000), 0.7)
    yield lines("quantised chaos", np.round(chaos[:10_000] * 10), 3.5)
    yield lines("Euclidean, chaos", chaos[:10_000], 0.4, "euclidean")


def rates(name, values, peers, **rule):
    params = STATE | {"lags": 1_000} | rule
    return Race(
        f"tau-recurrence rate, {name}, {len(values):,} points",
        partial(dynascope.recurrence, values, **params),
        {peer: partial(PEERS[peer], values, params) for peer in peers},
        nearly_same_rates if "pyunicorn" in peers else same_rates,
    )


def lines(name, values, threshold, metric="chebyshev"):
    params = STATE | {"threshold": threshold, "metric": metric, "min_line": 2}
    return Race(
        f"RQA, {name}, {len(values):,} points",
        partial(dynascope.rqa, values, **params),
        {"accrqa": partial(accrqa_measures, values, threshold, params)},
        same_measures,
    )


def windows(values):
    options = RecurrenceOptions(delays=[0, 4, 8, 18, 36, 62, 101, 114], rate=0.1, lags=200)
    series = dynascope.Series(values[np.newaxis])
    for start in range(len(values) - 1_200):
        tau_recurrence(series.slice(start, start + 1_201), options)


def memory():
    idle, peak = peak_memory(
        "import dynascope, numpy\n"
        "values = numpy.sin(numpy.arange(1e6) / 5) + numpy.random.default_rng(0).random(10**6)\n"
        "dynascope.recurrence(values[:500])",
        "dynascope.recurrence(values, lags=1000)",
    )
    return f"{peak - idle:.0f} MB above idle"
