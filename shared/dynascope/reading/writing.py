"""Series and tables as CSV that a spreadsheet opens safely."""

from typing import TYPE_CHECKING

from dynascope.series import Series

if TYPE_CHECKING:
    import polars as pl

_FORMULA_START = r"^('*[=+\-@\t\r])"


def series_csv(series: Series) -> bytes:
    """The series with its times, in a form that reads back the same."""
    import polars as pl

    columns = dict(zip(series.channels, series.data, strict=True))
    return table_csv(pl.DataFrame(columns, nan_to_null=True))


def table_csv(table: "pl.DataFrame") -> bytes:
    """The table as CSV. An apostrophe goes before any text that would run as a formula."""
    import polars as pl

    names = pl.Series(table.columns, dtype=pl.String).str.replace(_FORMULA_START, "'$1")
    safe = table.with_columns(pl.col(pl.String).str.replace(_FORMULA_START, "'$1"))
    header = pl.DataFrame([names.to_list()], orient="row").write_csv(include_header=False)
    return (header + safe.write_csv(include_header=False)).encode()
