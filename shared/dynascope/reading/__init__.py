"""Files as people save them, read as series."""

from dynascope.reading.document import SeriesDocument
from dynascope.reading.options import AmbiguityError, Limits, Reading, ReadOptions
from dynascope.reading.pipeline import read, read_document, read_file

__all__ = [
    "AmbiguityError",
    "Limits",
    "ReadOptions",
    "Reading",
    "SeriesDocument",
    "read",
    "read_document",
    "read_file",
]
