"""Fundamentals of a clock and of a jittered spike train, and none in noise."""

import numpy as np

import dynascope


def main():
    rng = np.random.default_rng(0)
    clock = np.zeros(20_000)
    clock[np.arange(0, len(clock), 123.4).astype(int)] = 1
    beats = np.arange(0.1, 60, 1 / 8)
    inputs = {
        "clock of 123.4 samples": clock,
        "8 Hz spikes, 3 ms jitter": dynascope.events(rng.normal(beats, 0.003), step=0.001),
        "Poisson spikes": dynascope.events(np.sort(rng.uniform(0, 60, len(beats))), step=0.001),
        "white noise": rng.normal(size=20_000),
    }
    spectra = {name: dynascope.spike_spectrum(series) for name, series in inputs.items()}
    for name, spectrum in spectra.items():
        fundamentals = [round(found.period, 3) for found in spectrum.fundamentals]
        peaks = [peak.period for peak in spectrum.peaks[:3]]
        print(f"{name:25} fundamentals {fundamentals!s:10} highest peaks {peaks}")
    figure = spectra["8 Hz spikes, 3 ms jitter"].plot("fourier")
    figure.savefig("spectrum_spike_trains.png", dpi=100)


if __name__ == "__main__":
    main()
