"""Jobs run on a server, through the client."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from dynascope_cli.console import CommandError
from dynascope_cli.engine import (
    Document,
    Order,
    Outcome,
    Source,
    UnreadableError,
    Writer,
    content_of,
    failed,
    name_of,
    writing,
)
from dynascope_cli.progress import Bar
from dynascope_client import Batch, Client, Job, ServiceError

Task = TypeVar("Task", Job, Batch)

_FAULTS_OF_A_FILE = (413, 422)
# A person at a terminal would rather hear of a wrong address than wait.
_RETRIES = 3


def connect(server: str | None) -> Client:
    return Client(server, retries=_RETRIES)


class Remote:
    takes_batches = True

    def __init__(self, server: str | None, bar: Bar) -> None:
        self.client = connect(server)
        self._bar = bar

    @cached_property
    def _catalogue(self) -> dict[str, Document]:
        return self.client.analyses()

    def takes_series(self, analysis: str) -> bool:
        return bool(find_in(self._catalogue, analysis)["takes_series"])

    def read(self, file: Path, options: Document) -> Source:
        name = name_of(Path(file.name))
        try:
            series = self.client.upload(content_of(file), name=name[:200], **options)
        except ServiceError as error:
            if error.status not in _FAULTS_OF_A_FILE:
                raise
            raise UnreadableError(str(error)) from None
        channels = [channel.name for channel in series.channels]
        return Source(series.id, name, channels, series.length, series.warnings)

    def submit(self, order: Order) -> Job:
        return self.client.submit(**_spec(order))

    def submit_all(self, orders: Sequence[Order]) -> Batch:
        name = f"{orders[0].spec['analysis']} of {len(orders):,} series"
        return self.client.submit_jobs(map(_spec, orders), name)

    def run(self, order: Order) -> Outcome:
        try:
            job = self.submit(order)
        except ServiceError as error:
            return Outcome(failed(order.spec, str(error), error.status))
        return self.outcome(self._followed(job))

    def run_all(self, orders: Sequence[Order]) -> Iterator[Outcome]:
        for row, order in zip(self._followed(self.submit_all(orders)).rows(), orders, strict=True):
            if row.job:
                yield self.outcome(self.client.job(row.job))
            else:
                yield Outcome(failed(order.spec, "The batch was cancelled before this job."))

    def outcome(self, job: Job) -> Outcome:
        return Outcome(job.model_dump(mode="json"), job.report, partial(self._files, job))

    def _followed(self, task: Task) -> Task:
        try:
            return task.wait(progress=partial(self._show, task))
        except KeyboardInterrupt:
            task.cancel()
            self._bar.say(f"Cancelled {task.id}.")
            raise

    def _show(self, task: Job | Batch, share: float) -> None:
        self._bar.note("queued" if task.status == "queued" else "")
        self._bar.show(share)

    def _files(self, job: Job) -> dict[str, Writer]:
        files = {a.name: writing(partial(job.artifact, a.name)) for a in job.artifacts}
        schema = self._catalogue.get(job.analysis or "", {}).get("result_schema", {})
        for field, about in schema.get("properties", {}).items():
            kinds = [branch.get("x-stored") for branch in about.get("anyOf", [about])]
            if id := (job.result or {}).get(field):
                if "series" in kinds:
                    files[f"{field}.csv"] = self.client.series(id).save
                elif "model" in kinds:
                    files[f"{field}.npz"] = self.client.model(id).save
        return files


def find_in(catalogue: dict[str, Document], name: str) -> Document:
    if name not in catalogue:
        raise CommandError(f"There is no analysis {name!r}. Choose from {', '.join(catalogue)}.")
    return catalogue[name]


def _spec(order: Order) -> Document:
    return order.spec | {"series": order.source and order.source.handle}
