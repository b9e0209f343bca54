"""Text in any encoding and with any line ends, as UTF-8."""

import io
import re
from typing import BinaryIO

from dynascope.errors import InputError
from dynascope.reading.context import Context

HEAD = 200_000  # the bytes by which a text is judged
PADDING = b"\0\x1a"  # what loggers and DOS leave at the end of a file
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_CONTROL = re.compile(r"[\x00\x04-\x08\x10-\x19]")  # Instruments frame their lines with 1 to 3.


def as_utf8(file: BinaryIO, context: Context, *, whole: bool = False) -> BinaryIO:
    """The text in UTF-8 with Unix or Windows line ends, judged by its head or by the whole."""
    file.seek(0)
    sample = file.read(-1 if whole else HEAD)
    # The head must end on a whole character, in every one of the encodings.
    while len(sample) > HEAD / 2 and not whole and sample[-1] >= 0x80:
        sample = sample[:-4]
    encoding = _encoding_of(sample)
    if encoding != "utf_8" or "encoding" not in context.read_as:
        context.note(encoding=encoding.replace("_", "-"))
    file.seek(0)
    if encoding == "utf_8" and not (b"\r" in sample and re.search(rb"\r[^\n]", sample)):
        return file  # polars reads it in place.
    text = io.TextIOWrapper(io.BytesIO(file.read()), encoding, errors="replace")
    return io.BytesIO(text.read().encode())


def _encoding_of(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # A table is far messier than prose, so no mess rules an encoding out, least of all UTF-8.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10)
    match = max(matches, key=lambda m: m.encoding == "utf_8" and b"\0" not in content[:20])
    if len(_CONTROL.findall(str(match)[:1_000].rstrip("\0"))) > 20:
        raise InputError(
            "The file is not text, nor in another format that can be read. "
            "Send CSV, xlsx, Parquet, npy, JSON, WAV or MATLAB data."
        )
    return match.encoding
