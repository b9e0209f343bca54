"""The spectrogram of 67 million years of Earth's orbital eccentricity.

The window moves by one sample, as in the paper. Pass a larger step for a quicker look.
"""

import sys

import numpy as np

import dynascope
from benchmarks.reference_data import reference_data
from dynascope.time_axis import TimeAxis

RECURRENCE = {"delays": [0, 4, 8, 18, 36, 62, 101, 114], "rate": 0.1, "lags": 200}


def main(step=1):
    values = np.loadtxt(reference_data() / "eccentricity.txt")
    series = dynascope.Series(values[np.newaxis], time=TimeAxis(kind="numeric", step=5, unit="kyr"))
    tracks = dynascope.windowed(
        dynascope.spike_spectrum,
        series,
        {"size": 1201, "step": step},
        recurrence=RECURRENCE,
        method="stls",
        correlation=0.9,
    )
    print(f"Peaks of the mean spectrum of {len(tracks.starts):,} windows:")
    for peak in tracks.peaks:
        print(f"{peak.period_time:6.0f} kyr  {peak.weight:.3f}")
    print("The whole series, with default settings:", dynascope.spike_spectrum(series).summary()[0])
    tracks.plot("spectrogram").savefig("spectrum_eccentricity.png", dpi=100)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
