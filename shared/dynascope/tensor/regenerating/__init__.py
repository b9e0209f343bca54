"""New series from a model of either family, kept out of false cycles."""
