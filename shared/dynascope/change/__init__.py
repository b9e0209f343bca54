"""When a series changes its behaviour: in a whole record, or live as samples arrive."""

from dynascope.change.live.options import WatchOptions
from dynascope.change.live.watch import Watch, WatchEvent
from dynascope.change.points import change_points
from dynascope.change.result import ChangePoint, ChangePoints, Segment

__all__ = [
    "ChangePoint",
    "ChangePoints",
    "Segment",
    "Watch",
    "WatchEvent",
    "WatchOptions",
    "change_points",
]
