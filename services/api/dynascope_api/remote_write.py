"""Prometheus remote write 1.0: decoding a request, and finding the monitors of each series."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

import cramjam
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError

from dynascope.errors import TooLargeError
from dynascope_jobs.arrivals import LATEST_TIME, MOST_SAMPLES_IN_A_PUSH, Address, Samples
from dynascope_jobs.errors import MalformedError
from dynascope_jobs.records import Record, decode

_STALE_MARKER = struct.pack("<Q", 0x7FF0000000000002)
_LABEL_SETS_REMEMBERED = 50_000
_LONGEST_LABEL_SET_REMEMBERED = 2_000

# The fields that we read, numbered from 1. Labels stay as bytes until a series is seen first.
_MESSAGES = {
    "Label": [("name", "string"), ("value", "string")],
    "Sample": [("value", "double"), ("timestamp", "int64")],
    "TimeSeries": [("labels", "bytes[]"), ("samples", "Sample[]")],
    "WriteRequest": [("timeseries", "TimeSeries[]")],
}


def _message_classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(name="remote_write.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, (field_name, declared) in enumerate(fields, start=1):
            field, kind = message.field.add(name=field_name, number=number), declared.rstrip("[]")
            field.label = field.LABEL_OPTIONAL if kind == declared else field.LABEL_REPEATED
            if kind in _MESSAGES:
                field.type_name = kind
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    return message_factory.GetMessages([file], descriptor_pool.DescriptorPool())


MESSAGES = _message_classes()


class Router:
    """Finds the watches that a label set feeds, among a fixed set of monitors."""

    def __init__(self, monitors: Iterable[Record]) -> None:
        # Each monitor is filed under one of its labels, so no series is tried against them all.
        self._by_label: dict[tuple[str, str], list[tuple[str, dict[str, str]]]] = defaultdict(list)
        for monitor in monitors:
            if match := decode(monitor, "document")["match"]:
                self._by_label[max(match.items())].append((monitor["id"], match))
        self._remembered = lru_cache(_LABEL_SETS_REMEMBERED)(self._find)

    def arrivals(self, body: bytes, limit: int) -> list[tuple[Address, Samples]]:
        """The request's samples for each watch. Series that no monitor matches are dropped."""
        by_watch: defaultdict[Address, list[tuple[float, float]]] = defaultdict(list)
        count = 0
        try:
            if cramjam.snappy.decompress_raw_len(body) > limit:
                raise _too_large(f"{limit:,} bytes")
            request = MESSAGES["WriteRequest"].FromString(
                bytes(cramjam.snappy.decompress_raw(body))
            )
            for series in request.timeseries:
                for address in self._addresses(tuple(series.labels)):
                    if (count := count + len(series.samples)) > MOST_SAMPLES_IN_A_PUSH:
                        raise _too_large(f"{MOST_SAMPLES_IN_A_PUSH:,} samples for monitors")
                    by_watch[address] += _samples(series)
        except (cramjam.DecompressionError, DecodeError):
            raise MalformedError(
                "The body is not a remote write 1.0 request: protobuf, in snappy's block format."
            ) from None
        return [(address, Samples.of(samples)) for address, samples in by_watch.items() if samples]

    def _addresses(self, encoded: tuple[bytes, ...]) -> list[Address]:
        is_short = sum(map(len, encoded)) <= _LONGEST_LABEL_SET_REMEMBERED
        return self._remembered(encoded) if is_short else self._find(encoded)

    def _find(self, encoded: tuple[bytes, ...]) -> list[Address]:
        labels = {label.name: label.value for label in map(MESSAGES["Label"].FromString, encoded)}
        return [
            Address.of(id, labels)
            for label in labels.items()
            for id, match in self._by_label.get(label, ())
            if match.items() <= labels.items()
        ]


def _too_large(limit: str) -> TooLargeError:
    return TooLargeError(f"The request holds over {limit}. Lower `max_samples_per_send`.")


def _samples(series: Any) -> Iterator[tuple[float, float]]:
    for sample in series.samples:
        value, time = sample.value, sample.timestamp / 1000
        # Taken in, it would make every later sample of its series late.
        if abs(time) > LATEST_TIME:
            raise MalformedError("A timestamp is out of range. Send epoch milliseconds.")
        # A stale marker says that the series has ended. It is no sample, not even a hole.
        if value == value or struct.pack("<d", value) != _STALE_MARKER:
            yield value, time
