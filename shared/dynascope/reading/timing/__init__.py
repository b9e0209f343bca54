"""From the time columns of a table to a regular grid and its axis."""
