"""Each format as a table. `detect` tells the format and calls its reader."""
