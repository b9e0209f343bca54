"""No other tool gives a verdict, so `profile` is timed alone. Its parts have their own contests."""

from benchmarks.contests import Contest

CONTEST = Contest(fixed={"seed": 1}, rivals=[])
