"""The names of `dynascope.smoothing` that other folders import from here."""

from dynascope.smoothing import block_means, is_used_up, moments, pooled, without_drift

__all__ = ["block_means", "is_used_up", "moments", "pooled", "without_drift"]
