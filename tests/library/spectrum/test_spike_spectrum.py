"""The analysis as a whole: known answers, significance, parameters and refusals."""

import numpy as np
import pytest

import dynascope
from dynascope import InputError, spike_spectrum
from dynascope.examples import example_series
from dynascope.spectrum.peaks import local_maxima
from dynascope.systems import true_exponent

from .naive import clock, cosine, sine

LOGISTIC = {"dimension": 2, "lag": 1, "threshold": 0.05, "standardize": False, "lags": 200}
AUTHORS_NULL = {"rate": 0.05, "extra_pairs": 1 / 3}
TICKS = np.arange(1, 301)


def strongest(spectrum, count):
    return {peak.period: peak.weight for peak in spectrum.peaks[:count]}


def test_two_combs_give_two_peaks_by_the_authors_method():
    signal = (TICKS % 3 == 0) | (TICKS % 7 == 0)
    spectrum = spike_spectrum(signal, source="signal", correlation=0.9, ridge=0, refit=True)
    assert strongest(spectrum, 9) == pytest.approx({3: 0.563, 7: 0.437}, abs=1e-3)


@pytest.mark.parametrize("method", ["lasso", "stls", "logistic"])
def test_one_comb_gives_one_peak_and_many_fourier_harmonics(method):
    spectrum = spike_spectrum(TICKS % 10 == 4, 0.5, source="signal", method=method)
    assert strongest(spectrum, 9) == pytest.approx({10: 1.0})
    assert spectrum.peaks[0].period_time == 5.0
    harmonics = spectrum.fourier_periods[spectrum.fourier_power > 0.01]
    np.testing.assert_allclose(harmonics, 10 / np.arange(1, 6))
    np.testing.assert_allclose(spectrum.fourier_power.max(), 2 / 9)


def test_the_fit_is_in_the_unit_of_the_signal():
    signal = 40 + 8.0 * (TICKS % 3 == 0) + 5.0 * (TICKS % 7 == 0)
    spectrum = spike_spectrum(signal, source="signal", refit=True)
    np.testing.assert_allclose(spectrum.fitted, signal, atol=1e-3)


def test_german_load_repeats_by_week_and_day(data):
    rows = (data / "german_load.csv").read_text(encoding="utf-8").splitlines()[1:9_977]
    load = [float(row.split(";")[2].replace(".", "").replace(",", ".")) for row in rows]
    stated = spike_spectrum(load, recurrence={"dimension": 3, "lag": 6, "rate": 0.05, "lags": 1000})
    assert strongest(stated, 2) == pytest.approx({168: 0.55, 24: 0.435}, abs=0.01)
    default = spike_spectrum(load)
    by_window = dynascope.windowed(spike_spectrum, load, 1_500).tracks["fundamental_period"]
    assert by_window == pytest.approx(168, rel=0.02)
    assert list(strongest(default, 2)) == [168, 24]
    assert [found.period for found in default.fundamentals] == pytest.approx([168, 24], rel=1e-3)


@pytest.mark.parametrize("correlation", [0.9, 0.95])
@pytest.mark.parametrize(("system", "rate"), [(1, 0.1), (2, 0.1), (3, 0.05)])
def test_rossler_spectra_match_the_authors_and_withstand_noise(data, system, rate, correlation):
    folder = data / "rossler_authors"
    states = np.loadtxt(folder / f"Y_{system}.csv")
    theirs = np.loadtxt(folder / f"tauRR_spectrum{system}_roessler_{correlation}.csv")
    recurrence = {"rate": rate, "lags": 1000, "standardize": False}

    def weights(values, **params):
        return spike_spectrum(
            values, recurrence=recurrence, correlation=correlation, **params
        ).weights

    ours = weights(states)
    assert cosine(ours, theirs) >= 0.9
    assert cosine(ours, weights(np.random.default_rng(0).normal(states, 0.05))) >= 0.99
    if system == 1:
        assert cosine(weights(states, ridge=0, refit=True), theirs) >= 0.999


def test_the_eccentricity_spectrogram_peaks_at_the_orbital_cycles(data):
    tracks = dynascope.windowed(
        spike_spectrum,
        np.loadtxt(data / "eccentricity.txt"),
        {"size": 1201, "step": 100},
        step=5,
        recurrence={"delays": [0, 4, 8, 18, 36, 62, 101, 114], "rate": 0.1, "lags": 200},
        method="stls",
        correlation=0.9,
    )
    assert sorted(peak.period_time for peak in tracks.peaks) == [95, 125, 190, 250, 380]


def test_significant_peaks_follow_the_logistic_maps_exponent():
    growths = np.linspace(3.4, 4, 61)
    test = AUTHORS_NULL | {"surrogates": 30}
    orbits = (dynascope.simulate("logistic", r=r, length=201).values for r in growths)
    counts = [
        spike_spectrum(orbit, recurrence=LOGISTIC, significance=test).significant_peaks
        for orbit in orbits
    ]
    exponents = [max(true_exponent("logistic", r=r, length=5_000), 0) for r in growths]
    assert np.corrcoef(counts, exponents)[0, 1] > 0.8


@pytest.mark.parametrize("source", ["recurrence", "autocorrelogram", "signal"])
def test_a_true_peak_beats_every_surrogate(source):
    values = np.exp(3 * sine(600, 20)) + np.random.default_rng(0).normal(0, 0.05, 600)
    spectrum = spike_spectrum(values, source=source, significance={"surrogates": 19})
    assert (spectrum.peaks[0].period, spectrum.peaks[0].p_value) == (20, 1 / 20)
    for peak in spectrum.peaks:
        assert peak.significant == (peak.weight > spectrum.bounds[peak.period - 1])


def test_under_its_own_null_one_period_in_twenty_passes():
    draws = np.random.default_rng(0).normal(size=(10, 120))
    spectra = [spike_spectrum(draw, source="signal", significance={}) for draw in draws]
    assert 0.03 < np.mean([found.weights[1:] > found.bounds[1:] for found in spectra]) < 0.08


def test_iaaft_survives_zero_amplitudes_and_keeps_a_linear_cycle():
    test = {"null": "iaaft", "surrogates": 10}
    assert spike_spectrum(np.arange(200) % 2, significance=test).significant_peaks == 0


def test_surrogates_do_not_depend_on_the_thread_count():
    def bounds(threads):
        with dynascope.execution(threads=threads):
            test = {"null": "iaaft", "surrogates": 6}
            return spike_spectrum(example_series().values[:400], significance=test).bounds

    np.testing.assert_array_equal(bounds(1), bounds(3))


@pytest.mark.parametrize(
    "change",
    [
        {"source": "signal"},
        {"source": "autocorrelogram"},
        {"recurrence": {"rate": 0.2}},
        {"recurrence": {"lags": 150}},
        {"recurrence": {"theiler": 5}},
        {"method": "stls"},
        {"method": "logistic"},
        {"correlation": 0.9},
        {"ridge": 0.2},
        {"refit": True},
        {"max_period": 50},
        {"max_period": 160},
        {"resolution": 2},
        {"detrend": 30},
        {"seed": 1},
        {"significance": {"surrogates": 4}},
        {"significance": {"surrogates": 3, "null": "iaaft"}},
        {"significance": {"surrogates": 3, "level": 0.6}},
        {"significance": {"surrogates": 3, "rate": 0.3}},
        {"significance": {"surrogates": 3, "extra_pairs": 1}},
    ],
    ids=str,
)
def test_each_parameter_changes_the_result_and_can_be_sent_again(change):
    values, usual = example_series().values[:500], {"significance": {"surrogates": 3}}
    changed = spike_spectrum(values, **usual | change)
    assert changed.model_dump_json() != spike_spectrum(values, **usual).model_dump_json()
    assert spike_spectrum(values, **changed.params).model_dump_json() == changed.model_dump_json()


@pytest.mark.parametrize(
    ("values", "params", "cause"),
    [
        (sine(12, 5), {}, "at least 16 samples"),
        (sine(100, 5), {"resolution": 10}, "at least 160 samples"),
        (sine(100, 5), {"recurrence": {"lags": 300}}, "at least 300 samples"),
        (sine(100, 5), {"recurrence": {"lags": 3}}, "at least 4 lags"),
        (sine(100, 5), {"recurrence": {"threshold": 50}}, "the same at every lag"),
        (sine(100, 5), {"source": "signal", "recurrence": {"rate": 0.1}}, "no states"),
        (sine(100, 5), {"source": "signal", "significance": {"rate": 0.1}}, "need source"),
        (sine(100, 5), {"significance": {"null": "iaaft", "rate": 0.1}}, "binomial null"),
        (sine(100, 5), {"method": "logistic", "refit": True}, "no finite refit"),
        (sine(100, 5), {"detrend": 1}, "detrend: must be 0"),
        (sine(100, 5), {"resolution": 2, "max_period": 3}, "twice `resolution`"),
        (sine(9_000, 5), {"source": "signal", "method": "stls"}, "Lower `max_period`"),
        (TICKS % 2, {"resolution": 2}, "Nothing varies"),
        ([*sine(99, 5), None], {"source": "signal"}, "across holes"),
        ([*sine(99, 5), None], {"significance": {"null": "iaaft"}}, "without holes"),
        (np.c_[TICKS % 3, TICKS % 5], {"source": "signal"}, "one channel"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(values, params, cause):
    with pytest.raises(InputError, match=cause):
        spike_spectrum(values, **params)


@pytest.mark.parametrize(
    ("values", "params", "warning"),
    [
        (TICKS % 7 == 0, {"source": "signal", "max_period": 5}, "short of 0.95"),
        (np.tile([0, 1, 1, 0], 50), {"source": "signal", "max_period": 2}, "is 0.000"),
        (sine(300, 20), {"method": "logistic"}, "not binary"),
        (sine(300, 20) + TICKS, {"source": "signal"}, "has a trend"),
        (np.where(TICKS % 2, sine(300, 20), np.nan), {}, "no pair at"),
    ],
)
def test_what_falls_short_is_said(values, params, warning):
    assert warning in " ".join(spike_spectrum(values, **params).warnings)


@pytest.mark.parametrize("scale", [1e-90, 1e90])
def test_the_unit_does_not_matter(scale):
    values = clock(2_000, 50.5)
    np.testing.assert_allclose(
        spike_spectrum(values * scale).weights, spike_spectrum(values).weights, atol=1e-3
    )


def test_peaks_are_local_maxima_without_the_level_or_the_sparsest_combs():
    weights = np.array([9.0, 1, 0, 2, 2, 0, 3, 4, 1, 5])
    assert (local_maxima(weights, signal_length=20) + 1).tolist() == [8, 4, 2]
    assert (local_maxima(weights, signal_length=100) + 1).tolist() == [10, 8, 4, 2]
