"""Spike spectra beside sparse solvers that are given the matrix of all combs.

The peers' matrices are built outside the timing, and their searches start from the last solution.
Unless the solver is named, Dynascope's time is that of the whole call, fundamentals included.
"""

from functools import partial

import numpy as np
import scipy

import dynascope
from benchmarks.contests.spike_spectrum import (
    all_combs,
    lasso_weights,
    pooled,
    same_spectrum,
    scaled,
)
from benchmarks.harness import Figure, Race, peak_memory
from benchmarks.reference_data import reference_data
from dynascope.spectrum.least_squares import stls

WINDOW = {"size": 1201, "step": 400}
RECURRENCE = {"delays": [0, 4, 8, 18, 36, 62, 101, 114], "rate": 0.1, "lags": 200}


def entries():
    for name, signal in signals().items():
        for target in (0.95, 0.99):
            yield Race(
                f"spectrum, {name}, N=1,000, correlation {target}",
                partial(our_lasso, signal, target),
                {peer: partial(lasso_weights, peer, signal, target) for peer in ("celer", "skglm")},
                agree=same_spectrum,
            )

    eccentricity = np.loadtxt(reference_data() / "eccentricity.txt")
    rates = window_rates(eccentricity)
    yield Race(
        "stls spectrogram, 31 windows of 200 lags: the solver",
        lambda: np.mean([stls(rate, 100, 0.9).combs.weights(100) for rate in rates], axis=0),
        {"scipy LSQR": lambda: peer_spectrogram(rates, 0.9)},
        agree=partial(same_spectrum, cosine=0.99),
    )
    yield Race(
        "stls spectrogram, the same with its recurrence rates and fundamentals",
        lambda: (
            dynascope.windowed(
                dynascope.spike_spectrum,
                eccentricity,
                WINDOW,
                recurrence=RECURRENCE,
                method="stls",
                correlation=0.9,
            ).weights
        ),
        {"scipy LSQR": lambda: peer_spectrogram(window_rates(eccentricity), 0.9)},
        agree=partial(same_spectrum, cosine=0.99),
    )

    for length, limit in ((20_000, "auto"), (1_000_000, 1_000)):
        work = partial(
            dynascope.spike_spectrum, noisy_combs(length), source="signal", max_period=limit
        )
        yield Race(f"spectrum of three noisy combs, N={length:,}, max_period {limit}", work)
    yield Figure("spectrum of three noisy combs, N=20,000: peak memory", memory)

    orbit = dynascope.simulate("logistic", length=201).values
    for null in ("binomial", "iaaft"):
        work = partial(dynascope.spike_spectrum, orbit, significance={"null": null})
        yield Race(f"spectrum with 100 {null} surrogates, 201 points", work)


def signals():
    """Tau-recurrence rates of a periodic flow, a chaotic flow and a map, and one hard case."""
    systems = {
        "periodic Rössler": {"system": "rossler", "a": 0.37, "step": 0.07, "all_variables": True},
        "chaotic Rössler": {"system": "rossler", "a": 0.42, "all_variables": True},
        "logistic map": {"system": "logistic", "r": 3.65},
    }
    found = {}
    for name, params in systems.items():
        series = dynascope.simulate(**params, length=4000, seed=3).series
        found[name] = scaled(dynascope.recurrence(series, lags=1000).tau_recurrence_rate)
    lags = np.arange(1000)
    spikes = np.exp(3 * (np.cos(2 * np.pi * lags / 37.3) - 1))
    noise = np.random.default_rng(0).normal(0, 0.01, len(lags))
    # Combs are poor at a smooth decay, so this needs thousands of them.
    return found | {"spikes on a decay": scaled(0.6 * np.exp(-lags / 40) + 0.3 * spikes + noise)}


def noisy_combs(length):
    ticks = np.arange(length)
    combs = 1.0 * (ticks % 37 == 5) + (ticks % 250 == 9) + (ticks % 811 == 100)
    return combs + np.random.default_rng(0).normal(0, 0.02, length)


def our_lasso(signal, target):
    return dynascope.spike_spectrum(signal, source="signal", correlation=target).weights


def window_rates(values):
    """The peer is given Dynascope's recurrence rates."""
    starts = range(0, len(values) - WINDOW["size"] + 1, WINDOW["step"])
    windows = (values[start : start + WINDOW["size"]] for start in starts)
    return [scaled(dynascope.recurrence(w, **RECURRENCE).tau_recurrence_rate) for w in windows]


def peer_spectrogram(rates, target):
    return np.mean([peer_stls(rate, target) for rate in rates], axis=0)


def peer_stls(signal, target):
    matrix, periods = all_combs(len(signal))
    start = scipy.sparse.linalg.lsqr(matrix, signal)[0]
    low, high, fits = 0.0, np.abs(start).max(), []
    for _bisection in range(20):
        cut = (low + high) / 2
        kept, loadings = np.arange(len(start)), start
        for _round in range(10):
            large = np.abs(loadings) >= cut
            if large.all():
                break
            kept = kept[large]
            loadings = scipy.sparse.linalg.lsqr(matrix[:, kept], signal)[0]
        fitted = matrix[:, kept] @ loadings
        reached = np.corrcoef(fitted, signal)[0, 1] if np.ptp(fitted) > 1e-9 else 0.0
        fits.append((abs(reached - target), kept, loadings))
        low, high = (cut, high) if reached > target else (low, cut)
        if abs(reached - target) <= 0.001 or high - low < 1e-3 * high:
            break
    _, kept, loadings = min(fits, key=lambda fit: fit[0])
    return pooled(periods[kept], loadings, periods[-1])


def memory():
    work = "dynascope.spike_spectrum(values, source='signal')"
    setup = (
        "from benchmarks.suites.spectrum import dynascope, noisy_combs\n"
        "values = noisy_combs(20_000); dynascope.spike_spectrum(values[:500], source='signal')"
    )
    idle, peak = peak_memory(setup, work)
    return f"{peak:,.0f} MB, of which {idle:,.0f} MB before the call"
