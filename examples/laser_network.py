"""The ordinal network of measured chaos: the Santa Fe far-infrared laser."""

import numpy as np

import dynascope
from benchmarks.reference_data import reference_data

intensity = np.load(reference_data() / "laser.npy").ravel()
scan = dynascope.ordinal_scan(intensity)
network = dynascope.ordinal_network(intensity)
shuffled = dynascope.ordinal_network(
    np.random.default_rng(0).permutation(intensity), **network.params
)

print(*scan.summary(), *network.summary(), sep="\n")
print(f"{network.forbidden_patterns} patterns never occur; {network.tied_share:.0%} have ties.")
print("Shuffled:", *shuffled.summary(), sep="\n")
scan.plot().savefig("laser_scan.png")
network.plot("network").savefig("laser_network.png")
network.plot("trajectory").savefig("laser_trajectory.png")
