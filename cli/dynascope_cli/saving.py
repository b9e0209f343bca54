"""Writing a job's report and files."""

import itertools
import json
import re
from dataclasses import dataclass
from pathlib import Path

from dynascope_cli.console import CommandError
from dynascope_cli.engine import Outcome, name_of
from dynascope_cli.progress import Bar

_LONGEST_FOLDER_NAME = 60


@dataclass(frozen=True)
class Wanted:
    """What is to be printed and saved."""

    as_json: bool = False
    report: Path | None = None
    output: Path | None = None

    def require_writable(self) -> None:
        """Find a wrong path before the work, and not after it."""
        if self.output:
            self.output.mkdir(parents=True, exist_ok=True)
        if self.report and (self.report.is_dir() or not self.report.parent.is_dir()):
            raise CommandError(f"--report {self.report}: name a file in a folder that exists.")


def save(outcome: Outcome, wanted: Wanted, bar: Bar) -> None:
    if outcome.report is None:
        return
    if wanted.report:
        bar.begin("Writing the report")
        wanted.report.write_text(outcome.report(), "utf-8")
        bar.say(f"Wrote {wanted.report}")
    if wanted.output and outcome.job["status"] == "succeeded":
        bar.begin(f"Saving to {wanted.output}")
        wanted.output.mkdir(exist_ok=True)
        files = outcome.files()
        for done, (name, write) in enumerate(files.items(), start=1):
            # The names may come from a server, and must not lead out of the folder.
            write(wanted.output / Path(name).name)
            bar.show(done / len(files))
        (wanted.output / "job.json").write_text(json.dumps(outcome.job), "utf-8")
        (wanted.output / "report.html").write_text(outcome.report(), "utf-8")
        bar.say(f"Saved {len(files) + 2} files in {wanted.output}")


def folder_name(file: Path, channel: str | None, taken: set[str]) -> str:
    """A plain name for one job of a batch, which is added to those `taken`."""
    words = " ".join([name_of(Path(file.stem)), channel or ""])
    stem = re.sub(r"[^\w-]+", "-", words).strip("-")[:_LONGEST_FOLDER_NAME] or "series"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    name = next(name for name in names if name.casefold() not in taken)
    taken.add(name.casefold())
    return name
