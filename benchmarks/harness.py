"""Times Dynascope and its peers side by side, and checks that their answers agree."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

HEADER = ["work", "Dynascope", "peer", "its time", "ratio"]
_LONG_ENOUGH = 1.0
_MOST_ROUNDS = 50


@dataclass(frozen=True)
class Race:
    """One piece of work. `agree(ours, theirs)` must hold for each peer's answer."""

    work: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]] = field(default_factory=dict)
    agree: Callable[[Any, Any], bool] | None = None

    def rows(self) -> list[str]:
        our_time, our_answer = best_time(self.ours)
        rows = []
        for name, peer in self.peers.items():
            their_time, their_answer = best_time(peer)
            if self.agree and not self.agree(our_answer, their_answer):
                raise AssertionError(f"{self.work}: the answer of {name} differs from ours.")
            ratio = their_time / our_time
            rows.append(
                f"| {self.work} | {shown(our_time)} | {name} | {shown(their_time)} "
                f"| {ratio:,.{1 if ratio < 20 else 0}f}x |"
            )
        return rows or [f"| {self.work} | {shown(our_time)} | | | |"]


@dataclass(frozen=True)
class Figure:
    """A measurement that is not a race, such as a peak of memory or a score."""

    work: str
    measure: Callable[[], str]

    def rows(self) -> list[str]:
        return [f"| {self.work} | {self.measure()} | | | |"]


def best_time(work: Callable[[], Any]) -> tuple[float, Any]:
    """The shortest of several runs, and the answer. Only a very long run goes unrepeated."""
    times: list[float] = []
    while len(times) < _MOST_ROUNDS and (
        sum(times[1:]) < _LONG_ENOUGH and sum(times) < 30 * _LONG_ENOUGH
    ):
        start = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer


def peak_memory(setup: str, work: str) -> tuple[float, float]:
    """In a new process, the megabytes held after `setup`, and the most held during `work`."""
    script = (
        f"import pathlib, re\n{setup}\n"
        "def held(field): return re.search(field + r':\\s+(\\d+)', "
        "pathlib.Path('/proc/self/status').read_text())[1]\n"
        f"idle = held('VmRSS'); pathlib.Path('/proc/self/clear_refs').write_text('5')\n{work}\n"
        "print(idle, held('VmHWM'))"
    )
    output = subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.PIPE)
    idle, peak = output.stdout.split()[-2:]
    return int(idle) * 1024 / 1e6, int(peak) * 1024 / 1e6


def shown(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"
