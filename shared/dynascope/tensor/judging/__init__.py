"""Measuring a model of either family against data that its fit never saw."""
