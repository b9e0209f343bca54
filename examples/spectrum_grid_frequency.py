"""Does a week of British grid frequency show the half-hourly rhythm of power trading?"""

import numpy as np
from matplotlib import pyplot

import dynascope
from benchmarks.reference_data import reference_data
from dynascope.spectrum.peaks import local_maxima

MINUTE, DAY = 4, 5_760  # in samples of 15 s
RECURRENCE = {"dimension": 5, "rate": 0.08, "lags": 200}


def main():
    series = dynascope.read(reference_data() / "gb_grid_frequency.csv")
    print("With default settings:", *dynascope.spike_spectrum(series).summary())

    # As the paper's authors do: one value a minute, and the mean spectrum of single days.
    days = dynascope.windowed(
        dynascope.spike_spectrum,
        series,
        {"size": DAY, "step": DAY},
        recurrence=RECURRENCE,
        resolution=MINUTE,
        detrend=0,
    )
    minutes = days.periods / MINUTE
    peaks = local_maxima(days.weights, RECURRENCE["lags"])
    print(f"Peaks of the mean spectrum of {len(days.starts)} days:")
    for rank, peak in enumerate(peaks, start=1):
        if rank <= 5 or minutes[peak] in (15, 30, 40, 60):
            print(f"{rank:3}. {minutes[peak]:4.0f} min  {days.weights[peak]:.3f}")
    for period in (15, 30, 40, 60):
        print(f"Weight at {period} min: {np.interp(period, minutes, days.weights):.3f}")

    figure, axes = pyplot.subplots(figsize=(8, 3), layout="constrained")
    axes.vlines(minutes[:-1], 0, days.weights[:-1])  # the last holds what does not repeat
    axes.set(xlabel="period (min)", ylabel="mean weight", xticks=[15, 30, 40, 60, 80, 100])
    figure.savefig("spectrum_grid_frequency.png", dpi=100)


if __name__ == "__main__":
    main()
