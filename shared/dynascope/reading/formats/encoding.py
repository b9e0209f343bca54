"""Text in any encoding and with any line ends, as UTF-8."""

import io
import re
from typing import BinaryIO

from charset_normalizer import from_bytes

from dynascope.errors import InputError
from dynascope.reading.table import Context

_HEAD = 200_000
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
_CONTROL = re.compile(rb"[\x00-\x08\x10-\x19]")


def as_utf8(file: BinaryIO, context: Context, *, whole: bool = False) -> BinaryIO:
    """The text in UTF-8 with Unix or Windows line ends, judged by its head or by the whole."""
    file.seek(0)
    content = file.read(-1 if whole else _HEAD)
    context.read_as.setdefault("encoding", "utf-8")
    if whole or not _is_plain(content) or re.search(rb"\r[^\n]", content):
        content = (content + file.read()).removesuffix(b"\x1a")
        content = content if _is_plain(content) else _decoded(content, context)
        file = io.BytesIO(content.replace(b"\r\n", b"\n").replace(b"\r", b"\n").rstrip(b"\0"))
    file.seek(0)
    return file


def _is_plain(content: bytes) -> bool:
    """ASCII needs no decoding, which spares a large file a copy."""
    return content.isascii() and b"\0" not in content[:1_000]


def _decoded(content: bytes, context: Context) -> bytes:
    # A table is far messier than prose, so no mess rules an encoding out, least of all UTF-8.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=10)
    match = max(
        matches, key=lambda m: m.encoding == "utf_8" and m.multi_byte_usage > 0, default=None
    )
    text = str(match).replace("\ufeff", "").encode()
    if match is None or len(_CONTROL.findall(text[:1_000])) > 20:
        raise InputError(
            "The file is not text, nor in another format that can be read. "
            "Send CSV, xlsx, Parquet, npy, JSON, WAV or MATLAB data."
        )
    if match.encoding != "utf_8":
        context.note(encoding=match.encoding.replace("_", "-"))
    return text
