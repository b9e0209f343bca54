"""An upload's bytes, raw or multipart. All but short ones go to disk, to spare the memory."""

import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from fastapi.concurrency import run_in_threadpool
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from dynascope.errors import InputError
from dynascope_api.caller import Caller
from dynascope_jobs.errors import UnavailableError

_LONGEST_IN_MEMORY = 1_000_000


@asynccontextmanager
async def spooled(caller: Caller) -> AsyncIterator[tuple[bytes | Path, str | None]]:
    """The uploaded file's bytes or its path, and its name if it came with one."""
    headers, limit = caller.request.headers, caller.backend.settings.max_upload_bytes
    is_form = headers.get("content-type", "").startswith("multipart/form-data")
    if not is_form and 0 < int(headers.get("content-length", 0)) <= _LONGEST_IN_MEMORY:
        yield await caller.body(limit), None
        return
    name = None
    try:
        with NamedTemporaryFile(prefix="dynascope-upload-") as file:
            if is_form:
                name = await _spool_form(caller, file)
            else:
                async for chunk in caller.chunks(limit):
                    file.write(chunk)
            file.flush()
            yield Path(file.name), name
    except OSError as error:
        raise UnavailableError("The disk is full. Nothing was changed; try again.") from error


async def _spool_form(caller: Caller, file: IO[bytes]) -> str | None:
    chunks = caller.chunks(caller.backend.settings.max_upload_bytes)
    try:
        # Fields are held in memory. A few are read, only to be refused in plain words.
        parser = MultiPartParser(caller.request.headers, chunks, max_files=1, max_fields=10)
        form = await parser.parse()
    except (MultiPartException, FormParserError) as error:
        raise InputError(f"The multipart form cannot be read: {error}") from None
    try:
        match form.multi_items():
            case [(_, UploadFile() as upload)]:
                await run_in_threadpool(shutil.copyfileobj, upload.file, file)
                return upload.filename
        raise InputError("The form must hold one file and nothing else. Options go in the query.")
    finally:
        await form.close()
