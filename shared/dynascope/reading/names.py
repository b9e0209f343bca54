"""Names of columns and sheets: finding the one that was asked for, and quoting them."""

import unicodedata
from collections.abc import Sequence

from dynascope.errors import InputError

_LISTED = 20


def position_of(wanted: str, names: Sequence[str]) -> int | None:
    """Find a name exactly, then whatever its case and spacing, then as a position from 1."""
    if wanted in names:
        return names.index(wanted)
    folded = [_folded(name) for name in names]
    if _folded(wanted) in folded:
        return folded.index(_folded(wanted))
    if wanted.strip().isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    return None


def no_such(thing: str, wanted: str, names: Sequence[str]) -> InputError:
    return InputError(
        f"There is no {thing} {wanted!r}. Give a position from 1, or one of {listed(names)}."
    )


def listed(names: Sequence[str]) -> str:
    return ", ".join(map(quoted, names[:_LISTED])) + (", ..." if names[_LISTED:] else "")


def quoted(text: object) -> str:
    text = str(text)
    return repr(text if len(text) <= 80 else text[:77] + "...")


def _folded(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())
