"""Decides, window by window, whether a signal is steady, has changed, or has come back."""

from dataclasses import dataclass
from typing import Any, Literal

from dynascope.change.live.baseline import Baseline
from dynascope.change.live.windows import HOPS, Window

State = Literal["learning", "steady", "changed"]
Verdict = tuple[Literal["changed", "returned"], float]

THRESHOLD = 2.5
_HOPS_TO_CHANGE = HOPS + 1  # One more than a lone spike stays in view.
_HOPS_TO_RETURN = HOPS + 2
_PLAIN_JUMP = 3.0  # A level this many thresholds away is believed after two hops.


@dataclass
class Judge:
    """`current` follows the signal. After a change, `home` keeps the behaviour that it left.

    So a watch notices both a return and, once it has learnt the new behaviour, a further change.
    """

    current: Baseline
    home: Baseline | None = None
    score: float | None = None
    suspicion: int = 0
    calm: int = 0
    skipping: int = 0

    def to_state(self) -> dict[str, Any]:
        return vars(self) | {"current": vars(self.current), "home": self.home and vars(self.home)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Judge":
        home = state["home"] and Baseline(**state["home"])
        return cls(**state | {"current": Baseline(**state["current"]), "home": home})

    @property
    def state(self) -> State:
        return "changed" if self.home else "steady" if self.current.ready else "learning"

    def judge(self, window: Window, threshold: float) -> Verdict | None:
        if self.home:
            self.score = self.home.score(self.home.measure(window)).overall
            self.calm = self.calm + 1 if self.score < threshold / 2 else 0
            if self.calm == _HOPS_TO_RETURN:
                self.current, self.home, self.suspicion, self.skipping = self.home, None, 0, 0
                self.current.forget_waiting()
                return "returned", self.score
        if self.skipping:
            self.skipping -= 1
            return None

        measures = self.current.measure(window)
        score, level = self.current.score(measures) if self.current.ready else (0.0, 0.0)
        if self.state == "steady":
            self.score = score
        if score <= threshold:
            self.suspicion = 0
        else:
            self.suspicion += 3 if level > _PLAIN_JUMP * threshold else 1
        self.current.learn(window, measures, suspect=self.suspicion > 0)
        if self.suspicion < _HOPS_TO_CHANGE:
            return None
        self.home = self.home or self.current
        self.current = Baseline.of(self.current.size, self.current.windows)
        # The next windows may still hold the change itself.
        self.suspicion, self.calm, self.skipping = 0, 0, HOPS
        return "changed", score
