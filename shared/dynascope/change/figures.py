"""The series, shaded by regime."""

from typing import TYPE_CHECKING

from dynascope.plots.traces import draw_trace
from dynascope.plots.units import time_coordinates

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from dynascope.change.result import ChangePoints

_NARROWEST_LABELLED = 0.015  # As a share of the series.
_LONGEST_SIDE_LABEL, _LONGEST_NAME = 14, 90  # In characters.


def draw_segments(result: "ChangePoints", figure: "Figure") -> None:
    figure.set_figheight(1.9 + 1.1 * len(result.traces))
    panels = figure.subplots(len(result.traces), sharex=True, squeeze=False)[:, 0]
    length = result.segments[-1].stop
    edges, _ = time_coordinates(result.time, [*(s.start for s in result.segments), length - 1])
    for axes, (name, trace) in zip(panels, result.traces.items(), strict=True):
        draw_trace(axes, trace, result.time, color="0.2")
        if all(len(each) <= _LONGEST_SIDE_LABEL for each in result.traces):
            axes.set_ylabel(name)
        else:
            _name_within(axes, name)
        axes.label_outer()
        for segment, start, stop in zip(result.segments, edges, edges[1:], strict=False):
            axes.axvspan(start, stop, color=f"C{segment.regime % 10}", alpha=0.18, linewidth=0)
        for change, moment in zip(result.change_points, edges[1:], strict=False):
            if name in change.channels:
                axes.axvline(moment, color="C3")
    top = panels[0].get_xaxis_transform()
    for segment, start, stop in zip(result.segments, edges, edges[1:], strict=False):
        if result.change_points and segment.stop - segment.start > _NARROWEST_LABELLED * length:
            middle = start + (stop - start) / 2
            panels[0].text(middle, 1.02, str(segment.regime), transform=top, ha="center")
    title = "Segments, numbered by regime" if result.change_points else "No change found"
    panels[0].set_title(title, pad=16)


def _name_within(axes: "Axes", name: str) -> None:
    """Write a name that is longer than the panel is high above its trace."""
    if len(name) > _LONGEST_NAME:
        name = f"{name[: _LONGEST_NAME // 2]}…{name[-_LONGEST_NAME // 2 :]}"
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + (high - low) / 4)
    backing = {"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 1.5}
    axes.text(0.008, 0.96, name, transform=axes.transAxes, va="top", size="small", bbox=backing)
