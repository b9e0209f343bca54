"""When a series changes its behaviour: in a whole record, or live as samples arrive."""

from dynascope.change.points import change_points
from dynascope.change.result import ChangePoint, ChangePoints, Segment

__all__ = ["ChangePoint", "ChangePoints", "Segment", "change_points"]
