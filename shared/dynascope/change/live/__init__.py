"""A live monitor's logic: samples pass a clock, any transforms, windows, and a judge."""
