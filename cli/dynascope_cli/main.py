"""The commands, and how their errors are told."""

import sys

import typer

from dynascope_cli import analyze, roles
from dynascope_cli.console import CommandError, say

app = typer.Typer(
    help="What the dynamics of a time series are, and when they change.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(analyze.analyze)
app.command()(roles.serve)
app.command()(roles.api)
app.command()(roles.worker)
app.command("compile")(roles.compile_kernels)


def main() -> None:
    try:
        app(prog_name="dynascope")
    except Exception as error:
        # Imported only now, so that `--help` does not wait for the library.
        from dynascope import DynascopeError

        if not isinstance(error, CommandError | DynascopeError | OSError):
            raise
        say(f"Error: {error}")
        sys.exit(1)
