"""Spike spectra of three Rössler regimes: beside the authors' own, and under 5% noise."""

import numpy as np
from matplotlib import pyplot

import dynascope
from benchmarks.reference_data import reference_data

# The recurrence rate of each regime.
REGIMES = {"period 2": 0.1, "period 3": 0.1, "chaos": 0.05}


def cosine(first, second):
    return first @ second / np.linalg.norm(first) / np.linalg.norm(second)


def spectrum(states, rate, **params):
    recurrence = {"rate": rate, "lags": 1000, "standardize": False}
    return dynascope.spike_spectrum(states, recurrence=recurrence, **params)


def main():
    folder = reference_data() / "rossler_authors"
    rng = np.random.default_rng(0)
    figure, panels = pyplot.subplots(3, 2, figsize=(9, 6), sharex="col", layout="constrained")
    print("regime    correlation  cosine with the authors': default, their method  with 5% noise")
    for number, (name, rate) in enumerate(REGIMES.items(), start=1):
        states = np.loadtxt(folder / f"Y_{number}.csv")
        noisy = states + rng.normal(0, 0.05, states.shape)
        for correlation in (0.9, 0.95):
            theirs = np.loadtxt(folder / f"tauRR_spectrum{number}_roessler_{correlation}.csv")
            ours = spectrum(states, rate, correlation=correlation)
            their_way = spectrum(states, rate, correlation=correlation, ridge=0, refit=True)
            under_noise = spectrum(noisy, rate, correlation=correlation)
            print(
                f"{name:9} {correlation:11} {cosine(ours.weights, theirs):34.3f} "
                f"{cosine(their_way.weights, theirs):13.4f} "
                f"{cosine(ours.weights, under_noise.weights):14.4f}"
            )
        print(" " * 9, *ours.summary())

        left, right = panels[number - 1]
        left.plot(ours.signal, color="0.65", label="measured")
        left.plot(ours.fitted, linewidth=0.9, label="fitted")
        left.set_ylabel(name)
        right.vlines(ours.periods, 0, ours.weights, label="Dynascope")
        right.vlines(ours.periods, 0, -theirs, color="C1", label="the authors (downwards)")
    panels[0, 0].set_title("tau-recurrence rate")
    panels[0, 1].set_title("spike spectrum at correlation 0.95")
    panels[2, 0].set_xlabel("lag (samples)")
    panels[2, 1].set_xlabel("period (samples)")
    panels[2, 0].legend(frameon=False)
    panels[0, 1].legend(frameon=False, fontsize="small")
    figure.savefig("spectrum_rossler.png", dpi=100)


if __name__ == "__main__":
    main()
