"""Numbers that stand for a missing value, such as -9999."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from dynascope.reading.context import Context
from dynascope.reading.options import AmbiguityError
from dynascope.series import Series

_NINES = (99.9, 99.99, 999, 999.9, 999.99, 999.999, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999)
_FILL_VALUES = (32767, 1e20, 1e30, 9.96921e36, 3.4028235e38)
_SENTINELS = np.array(
    [sign * size for size in (*_NINES, *_FILL_VALUES) for sign in (-1, 1)]
    + [-99, -200, -999.25, -7999, -8888, -32768, 65535]
)


def blank_sentinels(data: NDArray[np.float64], context: Context) -> None:
    """Make holes of the numbers named in `missing`."""
    for mark in context.options.missing:
        context.note(missing=context.options.missing)
        with suppress(ValueError), np.errstate(over="ignore"):
            number = float(mark.replace(",", "."))
            # A float32 column holds only the nearest value to the sentinel.
            data[(data == number) | (data == float(np.float32(number)))] = np.nan


def question_sentinels(series: Series, context: Context, *, only_warn: bool = False) -> None:
    """Ask about a conventional sentinel that `missing` did not name."""
    if "none" in map(str.lower, context.options.missing):
        return
    for name, row, low, high in zip(series.channels, series.data, *series.extremes, strict=True):
        sentinel = _as_sentinel(row, low, 1) or _as_sentinel(row, high, -1)
        if sentinel is None:
            continue
        finding = (
            f"Column {name!r} holds {sentinel}, far outside its other values, which often "
            f"marks a missing value. Set `missing={sentinel}` if it does"
        )
        if not only_warn:
            raise AmbiguityError(
                f"{finding}, or `missing=none` if it is real.", "missing", [sentinel, "none"]
            )
        context.warn(f"{finding}.")


def _as_sentinel(row: NDArray[np.float64], extreme: float, sign: int) -> str | None:
    """The least (`sign` 1) or greatest value, if it is conventional and stands well apart."""
    matches = _SENTINELS[np.abs(_SENTINELS - extreme) <= 2e-7 * np.abs(_SENTINELS)]
    if not len(matches) or not len(others := sign * row[(row != extreme) & np.isfinite(row)]):
        return None
    nearest, near, farthest = np.quantile(others, [0, 0.05, 1])
    gap = nearest - sign * extreme
    repeated = np.count_nonzero(row == extreme) > 1 and len(others) >= 20
    is_apart = gap > farthest - nearest or (repeated and gap > 3 * (near - nearest))
    is_only_negative = extreme < 0 <= nearest and sign > 0
    if (is_apart or is_only_negative) and gap > abs(extreme) / 10:
        return f"{matches[0]:g}" if abs(extreme) < 1e6 else repr(float(extreme))
    return None
