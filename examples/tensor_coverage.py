"""Whether 90% intervals hold: after short fits, and on server metrics that drift (NAB)."""

import numpy as np

import dynascope
from benchmarks.reference_data import reference_data
from examples.tensor_measures import SEEDS, forecast_scores

SYSTEMS = {
    "ar1": {"phi": 0.8},
    "henon": {"noise": 0.05},
    "lorenz": {},
    "sine": {"noise": 0.3, "period": 17.3},
}


def coverage(values, fitted):
    origins = np.linspace(fitted, values.size - 10, 300).astype(int)
    return forecast_scores(dynascope.tensor_fit(values[:fitted]).model, values, origins)[2]


def report(name, shares):
    print(f"{name} | {np.mean(shares):.0%} | {min(shares):.0%} | {max(shares):.0%}")


print("fitted to | mean | least | most")
for fitted in (150, 400):
    series = [
        dynascope.simulate(system, length=fitted + 1_500, seed=seed, **params).values
        for system, params in SYSTEMS.items()
        for seed in SEEDS
    ]
    report(f"{fitted} samples", [coverage(values, fitted) for values in series])

files = sorted((reference_data() / "nab").glob("*.csv"))
series = [np.loadtxt(file, delimiter=",", skiprows=1, usecols=1) for file in files]
for share in (0.4, 0.6):
    report(f"{share:.0%} of NAB", [coverage(v, int(share * v.size)) for v in series])
