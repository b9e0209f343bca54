"""The commands, and how their errors are told. Each loads the library only when it runs."""

import atexit
import gc
import sys
from typing import Annotated, NoReturn

import typer

from dynascope_cli import analyses, analyze, demo, jobs, roles
from dynascope_cli.console import CommandError, say

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="rich")
app.command()(analyze.analyze)
app.command()(analyses.analyses)
app.command()(demo.demo)
app.add_typer(jobs.app, name="jobs")
app.command()(roles.serve)
app.command()(roles.api)
app.command()(roles.worker)
app.command("compile")(roles.compile_kernels)


@app.callback(invoke_without_command=True)
def _dynascope(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """What the dynamics of a time series are, and when they change."""
    if version:
        from dynascope import __version__

        print(f"dynascope {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    _collect_seldom()
    try:
        sys.exit(app(prog_name="dynascope", standalone_mode=False))
    except typer.TyperException as error:
        _fail(f"{error.format_message().rstrip('.')}. See --help.", error.exit_code)
    except CommandError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        _fail("Out of memory. Use a shorter --slice or lighter parameters.")
    except Exception as error:
        if not _is_on_purpose(error):
            raise
        _fail(str(error))


def _collect_seldom() -> None:
    """Imports make many objects and no garbage. Searching them took a third of a short run."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _is_on_purpose(error: Exception) -> bool:
    from dynascope_client import ClientError

    if isinstance(error, ClientError):
        return True
    from dynascope import DynascopeError

    return isinstance(error, DynascopeError)


def _fail(message: str, status: int = 1) -> NoReturn:
    from dynascope_cli.display import printable

    say(f"Error: {printable(message)}")
    sys.exit(status)
