"""The library's errors. Each message names the cause and the remedy."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

_UNION_BRANCH = re.compile(
    r"[\[\]]|^constrained-|^(int|float|str|bool)$|^[A-Z][a-z]+([A-Z][a-z]+)*$"
)
_SHOWN = 5


class DynascopeError(Exception):
    """The base of every error raised on purpose."""


class InputError(DynascopeError, ValueError):
    """The data or a parameter cannot be used as given."""


class TooLargeError(InputError):
    """The input is past a stated limit."""


class TooShortError(InputError):
    """The series has too few samples for what was asked of it."""

    @classmethod
    def needing(cls, needed: int, found: int, purpose: str) -> "TooShortError":
        return cls(
            f"The series is too short for {purpose}: "
            f"at least {needed:,} samples are needed, and it has {found:,}."
        )


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Turn pydantic's list of errors into one line that names each field once."""
    by_field: dict[str, str] = {}
    for error in errors:
        path = [str(part) for part in error["loc"]]
        if error["type"] == "extra_forbidden":
            field, message = ".".join([*_fields_of(path[:-1]), path[-1]]), "unknown field"
        else:
            field, message = ".".join(_fields_of(path)), error["msg"].removeprefix("Value error, ")
        if field not in by_field:
            by_field[field] = message
        elif error["type"] == "literal_error":
            by_field[field] += f", or {error['ctx']['expected']}"
    lines = [f"{field}: {message}" if field else message for field, message in by_field.items()]
    hidden = f"; and {len(lines) - _SHOWN:,} more" if len(lines) > _SHOWN else ""
    return ("; ".join(lines[:_SHOWN]) + hidden).rstrip(".") + "."


def _fields_of(path: list[str]) -> list[str]:
    return [part for part in path if not _UNION_BRANCH.search(part)]
