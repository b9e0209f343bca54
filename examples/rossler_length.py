"""How many samples the network measures need before they settle."""

import numpy as np
from matplotlib import pyplot

import dynascope

MEASURES = ["nodes", "mean_out_degree", "out_degree_variance"]
lengths = [1_000, 2_000, 5_000, 10_000, 20_000, 50_000, 100_000]

figure, panels = pyplot.subplots(1, 3, figsize=(10, 3), layout="constrained")
print("lengths:", lengths)
for a in [0.37, 0.39, 0.4, 0.41, 0.42]:
    values = dynascope.simulate("rossler", a=a, length=lengths[-1]).values
    networks = [dynascope.ordinal_network(values[:n], dimension=8, lag=9) for n in lengths]
    for axes, name in zip(panels, MEASURES, strict=True):
        curve = [getattr(network, name) for network in networks]
        print(f"a = {a}, {name}:", np.round(curve, 2))
        axes.semilogx(lengths, curve, ".-", label=f"a = {a}")
        axes.set(xlabel="samples", ylabel=name.replace("_", " "))
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right")
figure.savefig("rossler_length.png", dpi=100)
