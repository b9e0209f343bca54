"""The object store: a local folder or an S3 bucket."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import LocalStore, S3Store

from dynascope_jobs.errors import SetupError, UnavailableError
from dynascope_jobs.logs import log
from dynascope_jobs.settings import Settings


class Store:
    def __init__(self, settings: Settings) -> None:
        self._url = settings.store_url or (settings.data_dir.resolve() / "store").as_uri()
        if not self._url.startswith(("s3://", "file:///")):
            raise SetupError("DYNASCOPE_STORE_URL must begin with s3:// or file:///.")

    @cached_property
    def _objects(self) -> LocalStore | S3Store:
        # Opened on first use: a client made before a fork hangs in the child.
        if self._url.startswith("file:"):
            return LocalStore.from_url(self._url, mkdir=True, automatic_cleanup=True)
        return S3Store.from_url(
            self._url,
            client_options={
                "allow_http": True,  # only where AWS_ENDPOINT itself says http
                "timeout": timedelta(minutes=2),
                "connect_timeout": timedelta(seconds=2),
            },
            retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=5)},
        )

    def put(self, key: str, data: bytes) -> None:
        """Write an object whole or not at all, and durably."""
        with _reaching_the_store():
            self._objects.put(key, data)
            if self._folder:
                path = self._folder / key
                _flush(path)
                _flush(path.parent)

    def get(self, key: str) -> bytes | None:
        with _reaching_the_store(), suppress(FileNotFoundError):
            return bytes(self._objects.get(key).bytes())
        return None

    def delete(self, key: str) -> None:
        """Delete an object, or all below a key that ends in a slash."""
        with _reaching_the_store():
            below = self._objects.list(key).collect() if key.endswith("/") else None
            for name in [key] if below is None else [found["path"] for found in below]:
                with suppress(FileNotFoundError):
                    self._objects.delete(name)
                # What obstore leaves behind when it is killed in mid-write.
                if self._folder:
                    (self._folder / f"{name}#1").unlink(missing_ok=True)

    @cached_property
    def _folder(self) -> Path | None:
        return Path(str(self._objects.prefix)) if isinstance(self._objects, LocalStore) else None


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _reaching_the_store() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        log.warning("The object store failed: %s", str(error).partition("\n")[0])
        raise UnavailableError(
            "The object store is not answering, or is full. Nothing was changed; try again."
        ) from error
