"""What every format is turned into: named columns."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dynascope.errors import InputError
from dynascope.reading.names import no_such, position_of

_SAMPLED = 200


@dataclass(frozen=True)
class Table:
    """Named columns of equal length, typed or still text.

    Attributes:
        first_row: The number in the file of the first row.
        kept: Which rows from there on are still here, if any were dropped.
        time_by: What marks a column of numbers as the time: its name, or also its regular values.
        marks_missing: Whether the format has its own mark for a missing value.
    """

    columns: list[pl.Series]
    first_row: int = 1
    kept: NDArray[Any] | None = None
    time_by: Literal["name", "values"] | None = "name"
    marks_missing: bool = False
    name: str | None = None

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def find(self, wanted: str) -> pl.Series:
        position = position_of(wanted, self.names)
        if position is None:
            raise no_such("column", wanted, self.names)
        return self.columns[position]

    def place(self, column: pl.Series, index: int) -> str:
        """Where a cell is in the file, for a message."""
        row = self.first_row + (index if self.kept is None else int(self.kept[index]))
        return f"row {row:,}, column {column.name!r}"


def named(columns: Iterable[pl.Series], names: Iterable[object]) -> list[pl.Series]:
    """The columns under tidy names, each different. One without a name gets its position."""
    renamed = []
    seen: Counter[str] = Counter()
    for position, (column, given) in enumerate(zip(columns, names, strict=True), 1):
        name = base = " ".join(str(given).split())[:1_000] or str(position)
        while seen[name]:
            seen[base] += 1
            name = f"{base} ({seen[base]})"
        seen[name] += 1
        renamed.append(column.alias(name))
    return renamed


def sample_of(column: pl.Series, size: int = _SAMPLED) -> pl.Series:
    """Some cells that are not empty, from all along a column."""
    filled = column.drop_nulls() if column.has_nulls() else column
    if len(filled) <= size:
        return filled
    return filled.gather(np.linspace(0, len(filled) - 1, size).astype(np.int64))


def to_array(column: pl.Series, out: NDArray[Any] | None = None) -> NDArray[Any]:
    """The column, with NaN for null. NumPy joins its chunks several times faster than polars."""
    return np.concatenate([chunk.to_numpy() for chunk in column.get_chunks()], out=out)


def to_floats(columns: Sequence[pl.Series], length: int) -> NDArray[np.float64]:
    """One row for each column, in a single copy."""
    data = np.empty((len(columns), length))
    for row, column in zip(data, columns, strict=True):
        to_array(column, out=row)
    return data


def to_column(vector: NDArray[Any]) -> pl.Series:
    if vector.dtype.kind == "c":
        raise InputError("The values are complex. Send their real part or their magnitude.")
    if vector.dtype.kind in "Mm":
        return pl.Series(vector.astype(f"{vector.dtype.kind}8[us]"))
    return pl.Series(vector.astype(str if vector.dtype.kind in "SU" else np.float64, copy=False))


def flattened(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested fields under names such as `outer.inner`."""
    flat: dict[str, Any] = {}
    for key, value in record.items():
        name = prefix + key
        flat |= flattened(value, f"{name}.") if isinstance(value, dict) else {name: value}
    return flat
