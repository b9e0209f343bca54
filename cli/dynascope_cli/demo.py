"""`dynascope demo`: a first result, with no file and no server."""

from pathlib import Path
from typing import Annotated

import typer

from dynascope_cli.console import say


def demo(
    report: Annotated[Path, typer.Option(metavar="FILE", help="Where the report goes.")] = Path(
        "dynascope-demo.html"
    ),
) -> None:
    """Profile a simulated chaotic series, and write its report."""
    from dynascope_cli.engine import Order
    from dynascope_cli.progress import Bar
    from dynascope_cli.running import tell
    from dynascope_cli.saving import Wanted, save

    wanted = Wanted(report=report)
    wanted.require_writable()
    with Bar() as bar:
        from dynascope import simulate
        from dynascope_cli.local import Local, source_of

        engine = Local(bar)
        bar.begin("Simulating")
        with engine.computing():
            series = simulate(system="rossler", length=10_000).series
        source = source_of(series, "the simulated Rössler system")
        bar.begin("profile")
        outcome = engine.run(Order({"analysis": "profile", "params": {}}, source))
        save(outcome, wanted, bar)
    tell(outcome.job, source.name, wanted)
    say(f"\nOpen {report} for the figures. For a series of your own: dynascope analyze FILE")
