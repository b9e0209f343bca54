"""What a user asks for: a job, or a batch of them."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from dynascope.parameters import Options
from dynascope.reading import SeriesDocument
from dynascope.transforms import Transform
from dynascope.windows import Window
from dynascope_jobs.webhooks import Webhook

MOST_JOBS_IN_A_BATCH = 100_000
_MOST_PARAMETERS = 100


class Slice(Options):
    """A stretch of the series, by sample index."""

    start: NonNegativeInt = 0
    stop: PositiveInt | None = Field(None, description="Excluded; by default the series' end.")


class Selection(Options):
    """What part of a series is analysed, and how it is prepared."""

    channel: str | Annotated[list[str], Field(min_length=1, fail_fast=True)] | None = Field(
        None, description="One channel's name, or several; by default all."
    )
    slice: Slice | None = None
    transform: list[Transform] = Field([], max_length=10, description="Applied in order.")
    window: Window | None = None


class JobSpec(Selection):
    analysis: str = Field(description="A name from the catalogue.")
    series: str | SeriesDocument | None = Field(None, description="An id, or the series itself.")
    params: dict[str, Any] = Field(
        {}, max_length=_MOST_PARAMETERS, description="Any left out take their defaults."
    )
    name: str | None = Field(
        None, max_length=200, description="A label for the job, and for a series or model it makes."
    )


class JobRequest(JobSpec):
    webhook: Webhook | None = Field(None, description="Called when the job has ended.")


class BatchSpec(Options):
    """Either `jobs`, or one `job` crossed with `series`, their channels and a `grid`."""

    name: str | None = Field(None, max_length=200)
    jobs: list[dict[str, Any]] | None = Field(
        None,
        min_length=1,
        max_length=MOST_JOBS_IN_A_BATCH,
        description="Job specs. One that is not valid fails alone.",
    )
    job: JobSpec | None = None
    series: list[str] | None = Field(None, min_length=1, max_length=MOST_JOBS_IN_A_BATCH)
    each_channel: bool = False
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        {},
        max_length=_MOST_PARAMETERS,
        description="Values by parameter; a nested one is named like `recurrence.rate`.",
    )
    auto: Literal["once", "each"] = Field(
        "once", description="Whether automatic parameters are shared by all series, or not."
    )
    webhook: Webhook | None = Field(None, description="Called when the batch has finished.")

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.jobs is None) == (self.job is None):
            raise ValueError("Give either `jobs`, or `job` with what to cross it with")
        if self.jobs and (self.series or self.each_channel or self.grid):
            raise ValueError("`series`, `each_channel` and `grid` go with `job`, not with `jobs`")
        if self.job and self.job.series is not None and self.series:
            raise ValueError("Give either `series` or `job.series`, not both")
        return self
