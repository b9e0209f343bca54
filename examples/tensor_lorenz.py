"""The paper's main experiment: regenerate and forecast the Lorenz series. Takes a few minutes."""

import numpy as np
from scipy.spatial import KDTree

import dynascope
from examples.tensor_measures import (
    COLUMNS,
    SEEDS,
    forecast_scores,
    percentages,
    regeneration_errors,
    simulated,
)

ORIGINS = np.arange(50, 49_900, 50)
PAPERS = {"bins": 200, "pattern_length": 4, "max_gap": 2}
# Each model: how the series is simulated, how it is fitted, and how it is regenerated.
MODELS = {
    "default": ({}, {}, {}),
    "default, 5% noise": ({"noise": 0.05}, {}, {}),
    "count": ({}, {"method": "count"}, {}),
    "the paper's, no evaporation": (
        {"all_variables": True},
        PAPERS | {"ants": {}},
        {"method": "ants"},
    ),
    "the paper's, as printed": (
        {"all_variables": True},
        PAPERS | {"ants": {"evaporation": 1e-5}},
        {"method": "ants"},
    ),
}


def neighbours_error(training, held_out):
    """Ten steps ahead, by the mean outcome of the five nearest states of dimension 7."""
    windows = np.lib.stride_tricks.sliding_window_view(training, 17)
    _, nearest = KDTree(windows[:, :7]).query(held_out[ORIGINS[:, None] + np.arange(-7, 0)], 5)
    misses = windows[nearest, 16].mean(axis=1) - held_out[ORIGINS + 9]
    return np.sqrt(np.mean(misses**2)) / held_out.std()


print(f"model | {COLUMNS} | copies | held-out copies | size | error at 1 / 10 | coverage")
for name, (spoiled, settings, how) in MODELS.items():
    rows, scores, sizes = [], [], []
    for seed in SEEDS:
        training, held_out = simulated("lorenz", seed, **spoiled)
        fit = dynascope.tensor_fit(training, seed=seed, **settings)
        first = held_out.reshape(len(held_out), -1)[:, 0].copy()
        copies = [fit.fidelity.copy_rate, fit.fidelity.held_out_copy_rate]
        rows.append(regeneration_errors(fit.model, first, seed, **how) + copies)
        scores.append(forecast_scores(fit.model, held_out, ORIGINS))
        sizes.append(fit.size)
    near, far, coverage = np.mean(scores, axis=0)
    print(
        f"{name} | {percentages(rows)} | {max(sizes):,} | {near:.3f} / {far:.3f} | {coverage:.0%}"
    )
    if name == "default":
        fit.plot("fidelity").savefig("lorenz_fidelity.png")

for noise in (0, 0.05):
    error = np.mean([neighbours_error(*simulated("lorenz", seed, noise=noise)) for seed in SEEDS])
    print(f"Nearest neighbours, {noise:.0%} noise: error {error:.3f} at 10 steps")
