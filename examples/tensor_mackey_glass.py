"""Regenerate the Mackey-Glass series (delay 17, sampled every 6), whose dimension is higher."""

from dataclasses import replace

import dynascope
from examples.tensor_measures import (
    COLUMNS,
    HELD_OUT,
    ROSENSTEIN,
    SEEDS,
    errors,
    percentages,
    regeneration_errors,
    simulated,
)

setting = replace(ROSENSTEIN, fit_range=(10, 40))
rows = {"auto": [], "count": [], "another true series": []}
for seed in SEEDS:
    training, held_out = simulated("mackey_glass", seed)
    for method in ("auto", "count"):
        model = dynascope.tensor_fit(training, method=method, seed=seed).model
        rows[method].append(regeneration_errors(model, held_out, seed, setting))
    rows["another true series"].append(errors(training[:HELD_OUT], held_out, setting))

print(f"model | {COLUMNS}")
for name, found in rows.items():
    print(f"{name} | {percentages(found)}")
