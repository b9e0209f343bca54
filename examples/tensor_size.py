"""How a counted tensor grows with the length of its series, and what the length buys."""

import dynascope
from examples.tensor_measures import COLUMNS, HELD_OUT, percentages, regeneration_errors

values = dynascope.simulate("lorenz", length=HELD_OUT + 10**7, seed=101).values
held_out = values[-HELD_OUT:]

print(f"length | entries | {COLUMNS}")
for length in (10**4, 10**5, 10**6, 10**7):
    fit = dynascope.tensor_fit(values[:length], method="count", bins=100, search="none")
    found = percentages([regeneration_errors(fit.model, held_out, seed=101)])
    print(f"{length:,} | {fit.entries:,} | {found}")
