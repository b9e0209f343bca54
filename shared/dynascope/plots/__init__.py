"""What all figures share: the canvas, and axes in the units of a series."""
