"""The model beyond the paper: a small polynomial for each cell of the past, around a season."""
