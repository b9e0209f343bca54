"""A sine of step 0.1 under noise of variance 0.5: do longer patterns see through the noise?"""

import numpy as np

import dynascope
from examples.tensor_measures import forecast_scores

clean = np.sin(0.1 * np.arange(110_000))
noisy = clean + np.random.default_rng(101).normal(0, 0.5**0.5, clean.size)
training, held_out, origins = noisy[:100_000], noisy[100_000:], np.arange(500, 9_900, 10)

models = {
    f"ants, pattern length {length}": {
        "bins": 20,
        "pattern_length": length,
        "max_gap": 2,
        "ants": {},
    }
    for length in (2, 3, 4, 5)
}
print("model | mean squared error, one step ahead (the noise alone gives 0.5)")
for name, settings in (models | {"default": {}}).items():
    fit = dynascope.tensor_fit(training, **settings)
    print(
        f"{name} | {(forecast_scores(fit.model, held_out, origins)[0] * held_out.std()) ** 2:.3f}"
    )
print(f"The default found a season of {fit.params['period']:.3f} samples; the truth is 62.832.")
fit.plot("fidelity").savefig("noisy_sine_fidelity.png")
