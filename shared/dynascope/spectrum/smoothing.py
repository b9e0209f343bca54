"""The names of `dynascope.smoothing` that `dynascope.change` imports from here."""

from dynascope.smoothing import block_means, moments

__all__ = ["block_means", "moments"]
