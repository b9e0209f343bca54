"""Tell a file's format from its bytes, and have that format's reader make a table of it.

A reader is imported when its format is met, for some of their libraries take a while to load.
"""

import gzip
import io
import re
import tempfile
import zipfile
import zlib
from pkgutil import resolve_name
from typing import IO, TYPE_CHECKING, Any, BinaryIO, TypeAlias

from numpy.typing import NDArray

from dynascope.errors import InputError
from dynascope.reading.context import Context
from dynascope.reading.formats.encoding import as_utf8
from dynascope.reading.names import listed

if TYPE_CHECKING:
    from dynascope.reading.table import Table

Content: TypeAlias = "Table | NDArray[Any]"

_BLOCK = 1 << 16  # small enough to stay in the processor's cache
_TASTE = 1 << 13  # unpacks to 8 MB at most
_READERS = {
    (b"\x93NUMPY",): "arrays:read_npy",
    (b"RIFF", b"RIFX", b"RF64"): "arrays:read_wav",
    (b"PAR1\x15",): "parquet:read_parquet",
    (b"MATLAB 5.0", b"MATLAB 7.3"): "matlab:read_mat",
}
_JSON_OPENING = re.compile(
    rb'(\xef\xbb\xbf)?(\s*(//|```).*\n)*\s*(\{\s*["}/]|\[\s*([\[\]{"]|(-?[\d.eE+-]+|null|NaN|true|false)\s*[,\]]))'
)
_REFUSED = {
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle, which is never loaded",
    (b"\xd0\xcf\x11\xe0",): "an old or encrypted Excel workbook",
    (b"\x89HDF", b"CDF\x01", b"CDF\x02"): "an HDF5 or NetCDF file",
    (
        b"BZh9",
        b"\xfd7zXZ",
        b"\x28\xb5\x2f\xfd",
        b"7z\xbc\xaf",
    ): "compressed, but not by gzip or zip",
    (b"%PDF", b"\x89PNG", b"\xff\xd8\xff"): "a document or a picture",
    (b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"): "a web page or XML",
}


def read_content(file: BinaryIO, context: Context) -> Content:
    context.limits.require_bytes(file.seek(0, io.SEEK_END))
    try:
        return _dispatch(file, context)
    except (InputError, MemoryError):
        raise
    except _damage() as error:
        kind = context.read_as.get("format") or context.read_as.get("compression", "data")
        reason = str(error).partition("\n")[0][:200].rstrip(".")
        raise InputError(
            f"The file is damaged or cut short, and cannot be read as {kind} ({reason}). "
            "Save it again and send the whole of it."
        ) from error


def _damage() -> tuple[type[BaseException], ...]:
    """What the libraries raise at a damaged file. Few of them keep to errors of their own."""
    from polars.exceptions import PanicException

    return Exception, PanicException


def _dispatch(file: BinaryIO, context: Context) -> Content:
    head = _peek(file)
    if not head:
        raise InputError("The file is empty. Send at least one value.")
    if head.startswith(b"\x1f\x8b"):
        _note_compression("gzip", context)
        _refuse_bomb(file, context)
        return _read_unpacked(gzip.GzipFile(fileobj=file), context)
    if head.startswith(b"PK\x03\x04"):
        return _read_zip(file, context)
    for magics, reader in _READERS.items():
        if head.startswith(magics):
            return _read_with(reader, file, context)
    for magics, what in _REFUSED.items():
        if head.startswith(magics):
            raise InputError(f"The file is {what}. Save its data as CSV, xlsx, Parquet or npy.")
    text = as_utf8(file, context)
    is_json = _JSON_OPENING.match(_peek(text))
    return _read_with("json_files:read_json" if is_json else "text:read_text", text, context)


def _read_with(reader: str, *arguments: Any) -> Content:
    content: Content = resolve_name(f"{__package__}.{reader}")(*arguments)
    return content


def _read_zip(file: BinaryIO, context: Context) -> Content:
    archive = zipfile.ZipFile(file)
    context.limits.require_bytes(sum(member.file_size for member in archive.infolist()))
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if "xl/workbook.xml" in names:
        return _read_with("workbook:read_workbook", file, archive, context)
    if all(name.endswith(".npy") for name in names):
        return _read_with("variables:read_npz", archive, context)
    if len(names) > 1:
        raise InputError(f"The archive holds several files: {listed(names)}. Send one of them.")
    _note_compression("zip", context)
    return _read_unpacked(archive.open(names[0]), context)


def _note_compression(kind: str, context: Context) -> None:
    if "compression" in context.read_as:
        raise InputError("The file is compressed twice. Compress it once.")
    context.note(compression=kind)


def _read_unpacked(stream: IO[bytes] | gzip.GzipFile, context: Context) -> Content:
    """By way of a temporary file, so that a bomb is never held in memory."""
    with tempfile.TemporaryFile() as file:
        while block := stream.read(_BLOCK):
            context.limits.require_bytes(file.tell() + len(block))
            file.write(block)
        file.flush()
        return _dispatch(file, context)


def _refuse_bomb(file: BinaryIO, context: Context) -> None:
    """If the start of a gzip file foretells too much, measure it before writing it out."""
    size = file.seek(max(file.seek(0, io.SEEK_END) - 4, 0))
    declared = int.from_bytes(file.read(), "little")
    file.seek(0)
    start = file.read(_TASTE)
    foretold = len(zlib.decompressobj(wbits=31).decompress(start)) * size / len(start)
    file.seek(0)
    # The declared size alone proves nothing: it is noise in a file that was cut short.
    if foretold > context.limits.bytes:
        context.limits.require_bytes(declared)
        stream = gzip.GzipFile(fileobj=file)
        while stream.read(4 * _BLOCK):
            context.limits.require_bytes(stream.tell())
        file.seek(0)


def _peek(file: BinaryIO) -> bytes:
    file.seek(0)
    head = file.read(1_000)
    file.seek(0)
    return head
