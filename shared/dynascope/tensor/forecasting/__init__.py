"""Forecasts with a model of either family, and what makes their intervals hold."""
