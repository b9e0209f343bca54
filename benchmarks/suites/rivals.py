"""Every analysis beside its fastest peer and plain NumPy, on every kind of series."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from benchmarks.cases import SETTINGS, SMALL, Case, cases
from benchmarks.contests import Rival, contest_of
from benchmarks.harness import best_time, shown, times
from dynascope.catalogue import CATALOGUE

HEADER = ["analysis", "rival", "settings", "2,000 points", "large input", "least on"]
BRIEFLY = 0.2


def entries() -> Iterator["Row"]:
    for name in CATALOGUE:
        for rival in contest_of(name).rivals:
            for settings in SETTINGS:
                yield Row(name, rival, settings)
        ours.cache_clear()


@cache
def ours(case: Case):
    return best_time(case.call, BRIEFLY)


@dataclass(frozen=True)
class Row:
    name: str
    rival: Rival
    settings: str

    @property
    def work(self) -> str:
        return f"{self.name} {self.settings} {self.rival.name}"

    def rows(self) -> list[str]:
        small, large = self.ratios(SMALL), self.ratios(self.rival.longest)
        if not small and not large:
            return []
        least = min((small | large).items(), key=lambda item: item[1])[0].kind
        cells = [span(small), f"{span(large)} at {self.rival.longest:,}", least]
        return [f"| `{self.name}` | {self.rival.name} | {self.settings} | {' | '.join(cells)} |"]

    def ratios(self, length: int) -> dict[Case, float]:
        ratios = {}
        for case in cases(self.name, self.settings, length):
            our_time, result = ours(case)
            if work := self.rival.prepare(case.values, result.params):
                their_time, answer = best_time(work, BRIEFLY)
                if not self.rival.agree(result, answer):
                    raise AssertionError(f"{case}: the answer of {self.rival.name} differs.")
                ratios[case] = their_time / our_time
                print(case, shown(our_time), self.rival.name, shown(their_time), file=sys.stderr)
        return ratios


def span(ratios: dict[Case, float]) -> str:
    ends = dict.fromkeys(times(end(ratios.values())) for end in (min, max) if ratios)
    return " to ".join(ends)
