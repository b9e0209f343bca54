"""Text in any encoding and with any line ends, as UTF-8."""

import codecs
import io
import re
from typing import BinaryIO

from dynascope.errors import InputError
from dynascope.reading.table import Context

_HEAD = 200_000


def as_utf8(file: BinaryIO, context: Context, *, whole: bool = False) -> BinaryIO:
    """The text in UTF-8 with Unix or Windows line ends, judged by its head or by the whole."""
    file.seek(0)
    content = file.read(-1 if whole else _HEAD)
    encoding = _encoding(content)
    if encoding != "utf-8" or "encoding" not in context.read_as:
        context.note(encoding=encoding)
    if whole or encoding != "utf-8" or re.search(rb"\r[^\n]", content):
        content += file.read()
        if not content.isascii() or encoding != "utf-8":
            content = content.decode(encoding, "replace").replace("\ufeff", "").encode()
        file = io.BytesIO(content.replace(b"\r\n", b"\n").replace(b"\r", b"\n").rstrip(b"\x1a\0"))
    file.seek(0)
    return file


def _encoding(content: bytes) -> str:
    head = content[:1_000]
    if len(re.findall(rb"[\x01-\x08\x10-\x19]", head)) > len(head) / 25:
        raise _not_text()
    if head.count(0) > len(head) / 4:
        content, likely = head, ["utf_32", "utf_16", "utf_16_le", "utf_16_be"]
    else:
        try:
            if not content.isascii():
                codecs.utf_8_decode(content, "strict", False)
            return "utf-8-sig" if content.startswith(codecs.BOM_UTF8) else "utf-8"
        except UnicodeDecodeError as error:
            # Thousands of digits would drown the few letters that tell encodings apart.
            content = content[max(error.start - 100, 0) : error.start + 400]
            likely = ["cp1252", "cp1251", "cp932", "gb18030", "latin_1"]
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=likely, threshold=10)
    if (best := matches.best()) is None:
        raise _not_text()
    sound = [name for match in matches if match.chaos < 0.5 for name in match.could_be_from_charset]
    return codecs.lookup(likely[0] if likely[0] in sound else best.encoding).name


def _not_text() -> InputError:
    return InputError(
        "The file is not text, nor in another format that can be read. "
        "Send CSV, xlsx, Parquet, npy, JSON, WAV or MATLAB data."
    )
