"""Noise blurs the degrees of a network long before it blurs the ring or the band."""

from matplotlib import pyplot

import dynascope
from dynascope.ordinal.figures import draw_graph

pyplot.rc("axes", titlesize=9)
figure, rows = pyplot.subplots(2, 5, figsize=(15, 6), layout="constrained")
for row, a in zip(rows, [0.41, 0.42], strict=True):
    # The paper gives noise as a share of the variance; `simulate` takes its square root.
    for axes, share in zip(row, [0, 0.005, 0.01, 0.05, 0.1], strict=True):
        values = dynascope.simulate("rossler", a=a, noise=share**0.5).values
        network = dynascope.ordinal_network(values, dimension=10, lag=9)
        print(
            f"a = {a}, {share:5.1%} of the variance: mean out-degree {network.mean_out_degree:.2f},"
            f" variance {network.out_degree_variance:.2f}"
        )
        draw_graph(network, axes)
        axes.set_title(f"a = {a}, noise {share:.1%}", loc="center")
figure.savefig("rossler_noise.png", dpi=70)
