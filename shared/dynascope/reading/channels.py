"""Which columns become channels, and how long tables and tables of months are reshaped."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dynascope.errors import InputError
from dynascope.reading.cells import MONTHS, words
from dynascope.reading.context import Context
from dynascope.reading.names import listed, no_such, position_of, quoted
from dynascope.reading.sentinels import blank_sentinels
from dynascope.reading.table import Table, sample_of, to_floats
from dynascope.reading.timing.times import Times
from dynascope.reading.values import counts_rows, holds_numbers, to_numbers

# Under these names, whole numbers are labels too.
_CODE_WORDS = frozenset(
    {"id", "series", "channel", "sensor", "device", "station", "site", "host", "store", "item"}
)
_LABEL_WORDS = _CODE_WORDS.union(
    {"name", "metric", "variable", "field", "measurement", "parameter", "instance"},
    {"symbol", "ticker", "tag", "key"},
)
_NEARLY_A_NUMBER = r"^\W{0,2}\d[\d.,]*\D*$"


@dataclass(frozen=True)
class Rows:
    """The chosen values, one row of `data` for each channel, before they are on a grid."""

    names: list[str]
    data: NDArray[np.float64]
    times: Times | None


def gather_channels(table: Table, times: Times | None, used: list[str], context: Context) -> Rows:
    """`used` names the columns that the times came from."""
    options = context.options
    others = [column for column in table.columns if column.name not in used]
    if {"_value", "_field"} <= set(table.names):  # InfluxDB's own bookkeeping.
        others = [column for column in others if column.name not in ("result", "table")]
    labels = _label_columns(others, times, context) if times else []
    others = [column for column in others if column.name not in {label.name for label in labels}]

    # In a long table, `column` and `exclude` may name series as well as columns.
    def split(wanted: list[str]) -> tuple[list[str], list[str]]:
        series = [name for name in wanted if labels and position_of(name, table.names) is None]
        return [table.find(name).name for name in wanted if name not in series], series

    (asked, asked_series), (excluded, excluded_series) = (
        split(options.column),
        split(options.exclude),
    )
    names = asked or _number_columns(others, excluded, table, context)
    names = [name for name in dict.fromkeys(names) if name not in excluded]
    if not names:
        raise InputError("`exclude` leaves no column. Keep at least one.")
    length = len(table.columns[0])
    context.limits.require_values(len(names) * length)
    columns = [to_numbers(table.find(name), table, context) for name in names]
    rows = Rows(names, to_floats(columns, length), times)
    if labels and times:
        context.note(series_columns=[label.name for label in labels])
        rows = _chosen(_widened(rows, times, labels, context), asked_series, excluded_series)
    blank_sentinels(rows.data, context)
    return _stacked_months(rows, context)


def _number_columns(
    columns: list[pl.Series], excluded: list[str], table: Table, context: Context
) -> list[str]:
    filled = [c for c in columns if c.null_count() < len(c) and c.name not in excluded]
    numbers = [column for column in filled if holds_numbers(column, context)]
    if len(numbers) > 1 and table.time_by == "name":
        numbers = [column for column in numbers if not counts_rows(column)] or numbers
    names = [column.name for column in numbers]
    if ignored := [column.name for column in filled if column.name not in names]:
        context.note(ignored_columns=ignored)
    texts = [column for column in filled if column.name in ignored and column.dtype == pl.String]
    if mixed := [c.name for c in texts if sample_of(c).str.contains(_NEARLY_A_NUMBER).any()]:
        context.warn(f"Left out for holding more text than plain numbers: {listed(mixed)}.")
    if names:
        return names
    for column in filled:
        if column.dtype == pl.String or column.dtype == pl.Boolean:
            # Reading it reports the text that stands in the way, if it is not all missing.
            return [column.name]
    raise InputError(
        f"There is no column of numbers among {listed(table.names)}. Send values beside the "
        "times, or set `kind=events` and `step` for a list of event times."
    )


def _label_columns(columns: list[pl.Series], times: Times, context: Context) -> list[pl.Series]:
    """The columns that say which series a row of a long table belongs to."""
    is_named = {c.name: bool(_LABEL_WORDS.intersection(words(c.name)[-1:])) for c in columns}
    candidates = [
        column
        for column in sorted(columns, key=lambda column: not is_named[column.name])
        if (is_named[column.name] or (column.dtype == pl.String and not times.even_step))
        and column.name not in context.options.column
        and 2 * column.null_count() < len(column)
        and _could_label(column, context)
    ]
    if not candidates or len(candidates) == len(columns):
        return []
    varying = [column for column in candidates if column.ne_missing(column[0]).any()]
    if not varying:
        return [column for column in candidates if column.name in ("_field", "metric")][:1]
    labels: list[pl.Series] = []
    key = [pl.Series("\0time", times.values)]
    distinct = key[0].n_unique()
    for column in varying:
        with_it = pl.DataFrame([*key, *labels, column]).n_unique()
        # Series that are sampled at different moments never repeat a time, but do overlap.
        if with_it >= 1.1 * distinct or (
            not labels and is_named[column.name] and _overlaps(column, key[0])
        ):
            labels.append(column)
            distinct = with_it
    return labels


def _could_label(column: pl.Series, context: Context) -> bool:
    if not holds_numbers(column, context):
        return not column.dtype.is_temporal()
    numbers = sample_of(column).cast(pl.Float64, strict=False)
    is_code = not _CODE_WORDS.isdisjoint(words(column.name)[-1:])
    return is_code and bool((numbers % 1 == 0).all()) and column.n_unique() <= 1_000


def _overlaps(label: pl.Series, time: pl.Series) -> bool:
    if label.dtype != pl.String or not 1 < label.n_unique() <= len(label) // 3:
        return False
    ends = pl.col(time.name)
    spans = pl.DataFrame([label, time]).group_by(label.name).agg(ends.max() - ends.min())
    return bool(spans[time.name].to_numpy().sum() > 1.2 * np.ptp(time.to_numpy()))


def _widened(rows: Rows, times: Times, labels: list[pl.Series], context: Context) -> Rows:
    """One channel for each label, and one row for each time, or more where a time is repeated."""
    codes = [
        column.cast(pl.Int64, strict=False) if column.dtype.is_float() else column
        for column in labels
    ]
    texts = [column.cast(pl.String).fill_null("").str.strip_chars() for column in codes]
    label = pl.concat_str(map(pl.lit, texts), separator=" ")
    offsets = times.offsets if isinstance(times.offsets, np.ndarray) else 0
    frame = pl.select(label=label, time=pl.Series(times.values - offsets)).with_row_index("row")
    series = frame["label"].unique(maintain_order=True).to_list()
    order = pl.col("row").cast(pl.Int64) * (-1 if times.values[0] > times.values[-1] else 1)
    frame = frame.with_columns(turn=order.rank("ordinal").over("label", "time"))
    slots = frame.select(pl.struct("time", "turn").rank("dense") - 1).to_series().to_numpy()
    length, width = int(slots.max()) + 1, len(rows.names)
    context.require_shape(length, len(series) * width + 1)

    data = np.full((len(series), width, length), np.nan)
    data[frame["label"].cast(pl.Enum(series)).to_physical().to_numpy(), :, slots] = rows.data.T
    source = np.empty(length, np.int64)
    source[slots] = np.arange(len(slots))
    names = [
        f"{one} {name}".strip() if width > 1 or not one else one
        for one in series
        for name in rows.names
    ]
    return Rows(names, data.reshape(-1, length), times.take(source))


def _chosen(rows: Rows, asked: list[str], excluded: list[str]) -> Rows:
    def position(name: str) -> int:
        found = position_of(name, rows.names)
        if found is None:
            raise no_such("column or series", name, rows.names)
        return found

    dropped = set(map(position, excluded))
    wanted = dict.fromkeys(map(position, asked)) or range(len(rows.names))
    kept = [index for index in wanted if index not in dropped]
    if not kept:
        raise InputError("`exclude` leaves no series. Keep at least one.")
    data = rows.data[kept]
    if len(kept) == len(rows.names) or rows.times is None:
        return Rows([rows.names[index] for index in kept], data, rows.times)
    present = ~np.isnan(data).all(axis=0) | np.isnan(data).all()
    return Rows([rows.names[i] for i in kept], data[:, present], rows.times.take(present))


def _stacked_months(rows: Rows, context: Context) -> Rows:
    starts = [name[:3].lower() for name in rows.names]
    is_by_month = set(MONTHS) <= set(starts) and rows.times and rows.times.kind == "numeric"
    if not context.options.stack_months:
        if is_by_month:
            context.warn("Each month is a channel. Set `stack_months=true` for one monthly series.")
        return rows
    if not (
        is_by_month
        and rows.times
        and 1 <= rows.times.values.min() <= rows.times.values.max() < 9999
    ):
        raise InputError(
            f"`stack_months` needs a column of years and one for each month, and the columns "
            f"begin with {quoted(rows.names[0])}. Leave it out."
        )
    months = (rows.times.values.astype(np.int64)[:, np.newaxis] - 1970) * 12 + np.arange(12)
    data = rows.data[[starts.index(month) for month in MONTHS]].T.reshape(1, -1)
    clock = months.ravel().astype("M8[M]").astype("M8[us]").view(np.int64)
    return replace(rows, names=["value"], data=data, times=Times(clock))
