"""The logic of a live monitor. Samples pass through a clock, any transforms, windows, and a judge."""
