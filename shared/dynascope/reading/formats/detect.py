"""Tell a file's format from its bytes, and have that format's reader make a table of it."""

import csv
import gzip
import io
import struct
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, BinaryIO

import fastexcel
import polars as pl

from dynascope.errors import InputError
from dynascope.reading.formats import binary
from dynascope.reading.formats.encoding import as_utf8
from dynascope.reading.formats.json_files import read_json
from dynascope.reading.formats.json_text import looks_like_json
from dynascope.reading.formats.matlab import read_mat
from dynascope.reading.formats.text import read_text
from dynascope.reading.formats.workbook import read_workbook
from dynascope.reading.table import Context, Table, listed

_BLOCK = 1 << 16  # small enough to stay in the processor's cache
_READERS = {
    b"\x93NUMPY": binary.read_npy,
    b"PAR1\x15": binary.read_parquet,
    b"RIFF": binary.read_wav,
    b"RIFX": binary.read_wav,
    b"RF64": binary.read_wav,
    b"MATLAB 5.0": read_mat,
    b"MATLAB 7.3": read_mat,
}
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
# What the libraries raise at a damaged file. Few of them keep to errors of their own.
_DAMAGE = (
    *(ValueError, TypeError, LookupError, ArithmeticError, EOFError, OSError, RuntimeError),
    *(SyntaxError, NameError, tokenize.TokenError, struct.error, zlib.error, csv.Error),
    *(zipfile.BadZipFile, fastexcel.FastExcelError),
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException),
)


def read_table(file: BinaryIO, context: Context) -> Table:
    context.limits.require_bytes(file.seek(0, io.SEEK_END))
    try:
        return _dispatch(file, context)
    except InputError:
        raise
    except _DAMAGE as error:
        kind = context.read_as.get("format") or context.read_as.get("compression", "data")
        reason = str(error).partition("\n")[0][:200].rstrip(".")
        raise InputError(
            f"The file is damaged or cut short, and cannot be read as {kind} ({reason}). "
            "Save it again and send the whole of it."
        ) from error


def _dispatch(file: BinaryIO, context: Context) -> Table:
    head = _peek(file)
    if not head:
        raise InputError("The file is empty. Send at least one value.")
    if head.startswith(b"\x1f\x8b"):
        with _unpacked(gzip.GzipFile(fileobj=file), "gzip", context) as content:
            return _dispatch(content, context)
    if head.startswith(b"PK\x03\x04"):
        return _read_zip(file, context)
    for magic, reader in _READERS.items():
        if head.startswith(magic):
            return reader(file, context)
    for magics, what in _REFUSED.items():
        if head.startswith(magics):
            raise InputError(f"The file is {what}. Save its data as CSV, xlsx, Parquet or npy.")
    text = as_utf8(file, context)
    return read_json(text, context) if looks_like_json(_peek(text)) else read_text(text, context)


def _read_zip(file: BinaryIO, context: Context) -> Table:
    archive = zipfile.ZipFile(file)
    context.limits.require_bytes(sum(member.file_size for member in archive.infolist()))
    names = [n for n in archive.namelist() if not n.endswith("/") and not n.startswith("__MACOSX")]
    if "xl/workbook.xml" in names:
        return read_workbook(file, archive, context)
    if all(name.endswith(".npy") for name in names):
        return binary.read_npz(archive, context)
    if len(names) > 1:
        raise InputError(f"The archive holds several files: {listed(names)}. Send one of them.")
    with _unpacked(archive.open(names[0]), "zip", context) as content:
        return _dispatch(content, context)


@contextmanager
def _unpacked(stream: IO[bytes] | gzip.GzipFile, kind: str, context: Context) -> Iterator[BinaryIO]:
    """The stream's content in a temporary file, so that a bomb is never held in memory."""
    if "compression" in context.read_as:
        raise InputError("The file is compressed twice. Compress it once.")
    context.note(compression=kind)
    with tempfile.TemporaryFile() as content:
        while block := stream.read(_BLOCK):
            context.limits.require_bytes(content.tell() + len(block))
            content.write(block)
        content.flush()
        yield content


def _peek(file: BinaryIO) -> bytes:
    file.seek(0)
    head = file.read(1_000)
    file.seek(0)
    return head
