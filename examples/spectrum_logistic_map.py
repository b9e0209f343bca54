"""The count of significant peaks follows the logistic map's Lyapunov exponent.

The paper's 601 values of r take about two minutes on one core. Pass a smaller count for less.
"""

import sys

import numpy as np
from matplotlib import pyplot

import dynascope
from dynascope.systems import true_exponent

RECURRENCE = {"dimension": 2, "lag": 1, "threshold": 0.05, "standardize": False, "lags": 200}
NULLS = {
    "the authors' binomial null": {"null": "binomial", "rate": 0.05, "extra_pairs": 1 / 3},
    "binomial at the series' own rate": {"null": "binomial"},
    "iAAFT": {"null": "iaaft"},
}


def significant_peaks(orbit, null):
    spectrum = dynascope.spike_spectrum(orbit, recurrence=RECURRENCE, significance=null)
    return spectrum.significant_peaks


def main(count=601):
    growths = np.linspace(3.4, 4, count)
    orbits = [
        dynascope.simulate("logistic", r=r, length=201, seed=seed).values
        for seed, r in enumerate(growths)
    ]
    exponents = np.array([true_exponent("logistic", r=r) for r in growths]).clip(min=0)

    figure, panels = pyplot.subplots(4, figsize=(8, 6.5), sharex=True, layout="constrained")
    panels[0].plot(growths, exponents, color="0.2", linewidth=0.9)
    panels[0].set_title("positive Lyapunov exponent", loc="left")
    for panel, (name, null) in zip(panels[1:], NULLS.items(), strict=True):
        peaks = [significant_peaks(orbit, null) for orbit in orbits]
        finding = (
            f"significant peaks, {name}: correlation {np.corrcoef(peaks, exponents)[0, 1]:.3f}"
        )
        print(finding)
        panel.plot(growths, peaks, linewidth=0.7)
        panel.set_title(finding, loc="left")
    panels[-1].set_xlabel("r")
    figure.savefig("spectrum_logistic_map.png", dpi=100)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
