"""From a request to what is printed and saved, wherever the jobs run."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from dynascope_cli import display
from dynascope_cli.console import CommandError, say
from dynascope_cli.engine import (
    READING_FLAGS,
    Document,
    Engine,
    Order,
    Outcome,
    Source,
    UnreadableError,
    failed,
    in_flags,
    name_of,
)
from dynascope_cli.progress import Bar
from dynascope_cli.saving import Wanted, folder_name, save


@dataclass(frozen=True)
class Request:
    """A job spec without its series, and the files that supply it."""

    spec: Document
    files: list[Path]
    reading: Document
    each_channel: bool

    @property
    def is_batch(self) -> bool:
        return len(self.files) > 1 or self.each_channel


def run_one(request: Request, server: str | None, wanted: Wanted) -> None:
    wanted.require_writable()
    with Bar() as bar:
        engine = _engine(server, bar)
        _require_files(request, engine)
        source = _read(request.files[0], request, engine, bar) if request.files else None
        bar.begin(request.spec["analysis"])
        outcome = engine.run(Order(request.spec, source))
        save(outcome, wanted, bar)
    tell(outcome.job, f"{source.name} ({source.length:,} samples)" if source else None, wanted)


def run_batch(request: Request, server: str | None, wanted: Wanted) -> None:
    if wanted.report:
        raise CommandError("--report takes one job. For a batch, --output writes a report of each.")
    wanted.require_writable()
    with Bar() as bar:
        engine = _engine(server, bar)
        _require_files(request, engine)
        jobs: list[Document] = []
        folders: set[str] = set()
        for file, outcome in _outcomes(request, engine, bar):
            jobs.append({"file": name_of(file)} | outcome.job)
            if wanted.output and outcome.job["status"] == "succeeded":
                channel = outcome.job["channel"] if request.each_channel else None
                folder = wanted.output / folder_name(file, channel, folders)
                save(outcome, replace(wanted, output=folder), bar)
    counts = Counter(job["status"] for job in jobs)
    if wanted.as_json:
        display.print_json({"status": "finished", "counts": counts, "items": jobs})
    else:
        display.print_batch(jobs)
    if lost := len(jobs) - counts["succeeded"]:
        raise CommandError(f"{lost:,} of {len(jobs):,} jobs did not succeed.")


def submit(request: Request, server: str | None, wanted: Wanted) -> None:
    """Queue the job or the batch on a server, and print its id."""
    from dynascope_cli.remote import Remote

    if not server or wanted.report or wanted.output:
        raise CommandError("--detach needs --server, and goes without --report and --output.")
    with Bar() as bar:
        remote = Remote(server, bar)
        _require_files(request, remote)
        orders = [order for file in request.files for order in _orders(file, request, remote, bar)]
        orders = orders or [Order(request.spec, None)]
        task = remote.submit_all(orders) if request.is_batch else remote.submit(orders[0])
    say(f"Follow it at {task.page}")
    if wanted.as_json:
        display.print_json(task.model_dump(mode="json"))
    else:
        print(task.id)


def tell(job: Document, source: str | None, wanted: Wanted) -> None:
    """Print a job, and raise if it has ended without a result."""
    has_failed = job["status"] in ("failed", "cancelled")
    if wanted.as_json:
        display.print_json(job)
    elif not has_failed:
        display.print_job(job, source)
    if has_failed:
        reason = job["error"]["detail"] if job["error"] else "The job was cancelled."
        raise CommandError(in_flags(reason))


def _engine(server: str | None, bar: Bar) -> Engine:
    if server:
        from dynascope_cli.remote import Remote

        return Remote(server, bar)
    from dynascope_cli.local import Local

    return Local(bar)


def _require_files(request: Request, engine: Engine) -> None:
    analysis = request.spec["analysis"]
    if not engine.takes_series(analysis):
        if request.files or request.each_channel or request.reading:
            raise CommandError(
                f"{analysis} takes no file, and no option for one. Set its parameters with -p."
            )
    elif not request.files:
        raise CommandError("Name a file to analyse, or - for standard input. See --help.")
    if request.each_channel and request.spec["channel"]:
        raise CommandError("Give either --each-channel or --channel, not both.")


def _read(file: Path, request: Request, engine: Engine, bar: Bar) -> Source:
    bar.begin(f"Reading {name_of(file)}")
    source = engine.read(file, request.reading)
    for warning in source.warnings:
        bar.say(f"Warning for {name_of(file)}: {in_flags(warning, READING_FLAGS)}")
    return source


def _orders(file: Path, request: Request, engine: Engine, bar: Bar) -> list[Order]:
    source = _read(file, request, engine, bar)
    channels = source.channels if request.each_channel else [request.spec["channel"]]
    return [Order(request.spec | {"channel": channel}, source) for channel in channels]


def _outcomes(request: Request, engine: Engine, bar: Bar) -> Iterator[tuple[Path, Outcome]]:
    """Each job's outcome, in the order of the files. A file that cannot be read fails alone."""
    # A server takes all the jobs as one batch; this process holds one file at a time.
    groups = [request.files] if engine.takes_batches else [[file] for file in request.files]
    for number, files in enumerate(groups, start=1):
        orders: list[Order] = []
        jobs: list[tuple[Path, Outcome | None]] = []  # None is the outcome of the next order
        for file in files:
            try:
                own = _orders(file, request, engine, bar)
            except UnreadableError as error:
                jobs.append((file, Outcome(failed(request.spec, str(error)))))
            else:
                orders += own
                jobs += [(file, None)] * len(own)
        place = f", file {number:,} of {len(groups):,}" if len(groups) > 1 else ""
        bar.begin(request.spec["analysis"] + place)
        outcomes = engine.run_all(orders)
        yield from ((file, refusal or next(outcomes)) for file, refusal in jobs)
