"""A series written out in JSON."""

from typing import Annotated, Literal

from pydantic import Field

from dynascope.parameters import Options
from dynascope.reading.options import Name, Names

Number = Annotated[float, Field(strict=True)]


class SeriesDocument(Options):
    """A series written out in JSON. Only `values` is required."""

    values: list[Number | None] | list[list[Number | None]] = Field(
        description="The samples, or one row of them for each time. `null` is a missing value."
    )
    times: list[Number] | list[str] | None = Field(
        None, description="The time of each sample: numbers, or dates and times as text."
    )
    step: float | None = Field(None, gt=0, le=1e18, description="The spacing of the samples.")
    name: Name | None = Field(None, description="A name to know the series by.")
    channels: Names | None = Field(None, description="A name for each channel.")
    kind: Literal["samples", "events"] = Field(
        "samples", description="`events` if `values` are event times, to be counted per `step`."
    )
    time_unit: Name | None = Field(None, description="The unit of `step` and of numeric times.")
