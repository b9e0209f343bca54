"""Series from known equations, for trying the analyses on dynamics whose truth is known."""

from dynascope.systems.simulation import Simulation, simulate, true_exponent

__all__ = ["Simulation", "simulate", "true_exponent"]
