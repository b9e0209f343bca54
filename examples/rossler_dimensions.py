"""How periodic and chaotic Rössler networks change with the dimension: rings and bands."""

import numpy as np
from matplotlib import pyplot
from scipy.integrate import solve_ivp

import dynascope
from dynascope.ordinal.figures import draw_graph

REGIMES = {0.37: "period 2", 0.39: "banded chaos", 0.4: "period 5", 0.41: "period 3", 0.42: "chaos"}
series = {a: dynascope.simulate("rossler", a=a).values for a in REGIMES}

figure, panels = pyplot.subplots(1, 3, figsize=(10, 3), layout="constrained")
for a, regime in REGIMES.items():
    scan = dynascope.ordinal_scan(series[a], dimensions=list(range(3, 17)), lag=9)
    peak = scan.out_degree_variance.argmax()
    print(
        f"a = {a} ({regime}): the variance peaks at {scan.out_degree_variance[peak]:.1f}, "
        f"dimension {scan.dimensions[peak]}; {scan.nodes[-1]:,} nodes at dimension 16"
    )
    for axes, name in zip(panels, ["nodes", "mean_out_degree", "out_degree_variance"], strict=True):
        axes.plot(scan.dimensions, getattr(scan, name), ".-", label=f"a = {a}, {regime}")
        axes.set(xlabel="dimension", xticks=range(4, 17, 2), ylabel=name.replace("_", " "))
figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right")
figure.savefig("rossler_dimensions.png", dpi=100)

# The paper's chaos at a = 0.4 appears only if the equations are solved loosely.
loose = solve_ivp(
    lambda _, u: (-u[1] - u[2], u[0] + 0.4 * u[1], 2 + u[2] * (u[0] - 4)),
    (0, 4_000),
    [0.5, 0.5, 0.5],
    t_eval=0.2 * np.arange(10_000, 20_000),
    rtol=1e-3,
)
print(
    "a = 0.4 by RK45 at a tolerance of 1e-3:", *dynascope.ordinal_scan(loose.y[0], lag=9).summary()
)

pyplot.rc("axes", titlesize=9)
figure, rows = pyplot.subplots(2, 4, figsize=(12, 6), layout="constrained")
for row, a in zip(rows, [0.37, 0.42], strict=True):
    for axes, dimension in zip(row, [6, 8, 10, 12], strict=True):
        draw_graph(dynascope.ordinal_network(series[a], dimension=dimension, lag=9), axes)
figure.savefig("rossler_networks.png", dpi=85)
