"""What running here and running on a server have in common."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import Any, NamedTuple, Protocol

from dynascope_cli.console import CommandError

Document = dict[str, Any]
Writer = Callable[[Path], object]

SELECTING_FLAGS = ("channel", "slice", "transform", "window")
READING_FLAGS = (
    *("column", "exclude", "time_column", "missing", "step", "time_unit", "timezone"),
    *("time_direction", "resample", "duplicates", "kind", "date_order", "decimal", "delimiter"),
    *("sheet", "stack_months"),
)


@dataclass(frozen=True)
class Source:
    """A file that has been read. `handle` is what its engine knows the series by."""

    handle: Any
    name: str
    channels: Sequence[str]
    length: int
    warnings: Sequence[str]


@dataclass(frozen=True)
class Outcome:
    """A job in the API's shape. One that was never run has no report and no files."""

    job: Document
    report: Callable[[], str] | None = None
    files: Callable[[], Mapping[str, Writer]] = dict


class Order(NamedTuple):
    """One job to run: its spec without the series, and the series if it takes one."""

    spec: Document
    source: Source | None


class Engine(Protocol):
    """Where jobs run: `Local` or `Remote`."""

    takes_batches: bool

    def takes_series(self, analysis: str) -> bool:
        """Raises for a name that is not in the catalogue."""

    def read(self, file: Path, options: Document) -> Source:
        """Raises `UnreadableError` where the file or the options are at fault."""

    def run(self, order: Order) -> Outcome: ...

    def run_all(self, orders: Sequence[Order]) -> Iterator[Outcome]:
        """One outcome for each order. One that is not valid fails alone."""


class UnreadableError(CommandError):
    """The reader's refusal, with its options as they are typed here."""

    def __init__(self, message: str) -> None:
        super().__init__(in_flags(message, READING_FLAGS))


def in_flags(message: str, options: Sequence[str] = SELECTING_FLAGS) -> str:
    """The service's message, with `option` and `option=value` as they are typed here."""

    def typed(found: re.Match[str]) -> str:
        if found[1] not in options:
            return found[0]
        flag = "--" + found[1].replace("_", "-")
        return flag if found[2] in (None, "true") else f"{flag} {quote(found[2])}"

    return re.sub(r"`(\w+)(?:=([^`]*))?`", typed, message)


def failed(spec: Document, detail: str, status: int = 422) -> Document:
    """The job that was refused, or that raised."""
    error = {"status": status, "detail": detail}
    nothing: Document = {"summary": [], "warnings": [], "artifacts": [], "result": None}
    return spec | {"status": "failed", "progress": 0.0, "error": error} | nothing


def content_of(file: Path) -> bytes | Path:
    if str(file) == "-":
        return sys.stdin.buffer.read()
    try:
        with file.open("rb") as opened:
            # What is not a plain file, such as a pipe, can be read only once.
            return file if file.is_file() else opened.read()
    except OSError as error:
        raise UnreadableError(f"Cannot read {file}: {error.strerror}.") from None


def name_of(file: Path) -> str:
    name = "standard input" if str(file) == "-" else str(file)
    return name.encode(errors="replace").decode()


def writing(make: Callable[[], bytes]) -> Writer:
    return lambda path: path.write_bytes(make())
