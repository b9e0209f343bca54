"""Every analysis beside its fastest peer and plain NumPy, on every kind of series."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from benchmarks.cases import SETTINGS, SMALL, Case, cases
from benchmarks.contests import Rival, contest_of
from benchmarks.harness import best_time, row, shown, span, times, warm_time
from dynascope.catalogue import CATALOGUE

HEADER = ["analysis", "rival", "settings", "2,000 points", "large input", "its length", "least on"]


def entries() -> Iterator["Row"]:
    for name in CATALOGUE:
        for rival in contest_of(name).rivals:
            for settings in SETTINGS:
                yield Row(name, rival, settings)
        ours.cache_clear()


@cache
def ours(case: Case):
    return warm_time(case.call)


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
        spans = (span(ratios.values(), times) for ratios in (small, large))
        size = f"{self.rival.longest:,}"
        return [row(f"`{self.name}`", self.rival.name, self.settings, *spans, size, least)]

    def ratios(self, length: int) -> dict[Case, float]:
        ratios = {}
        for case in cases(self.name, self.settings, length):
            our_time, result = ours(case)
            if work := self.rival.prepare(case.values, result.params):
                # Whatever a rival compiles, it does so on the small input.
                their_time, answer = best_time(work, 0.2) if length == SMALL else warm_time(work)
                if not self.rival.agree(result, answer):
                    raise AssertionError(f"{case}: the answer of {self.rival.name} differs.")
                ratios[case] = their_time / our_time
                print(case, shown(our_time), self.rival.name, shown(their_time), file=sys.stderr)
        return ratios
