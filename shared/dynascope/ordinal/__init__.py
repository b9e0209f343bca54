"""Ordinal partition networks (McCullough, Small, Stemler and Iu, 2015)."""

from dynascope.ordinal.network import OrdinalNetwork, ordinal_network
from dynascope.ordinal.scan import OrdinalScan, ordinal_scan

__all__ = ["OrdinalNetwork", "OrdinalScan", "ordinal_network", "ordinal_scan"]
