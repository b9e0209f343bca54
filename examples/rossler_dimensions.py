"""How periodic and chaotic Rössler networks change with the dimension: rings and bands."""

from matplotlib import pyplot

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
        axes.set(xlabel="dimension", ylabel=name.replace("_", " "))
panels[0].legend()
figure.savefig("rossler_dimensions.png", dpi=100)

pyplot.rc("axes", titlesize=9)
figure, rows = pyplot.subplots(2, 4, figsize=(12, 6), layout="constrained")
for row, a in zip(rows, [0.37, 0.42], strict=True):
    for axes, dimension in zip(row, [6, 8, 10, 12], strict=True):
        draw_graph(dynascope.ordinal_network(series[a], dimension=dimension, lag=9), axes)
figure.savefig("rossler_networks.png", dpi=85)
