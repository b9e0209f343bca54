"""The commands, and how their errors are told. Each loads the library only when it runs."""

import atexit
import gc
import sys
from typing import Annotated, NoReturn

import typer

from dynascope_cli import analyses, analyze, demo, flags, jobs, roles
from dynascope_cli.console import CommandError, say

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="rich",
    context_settings={"help_option_names": ["--help", "-h"]},
)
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
    version: Annotated[bool, flags.switch(None, "--version", "Print the version.")] = False,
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
        message = error.format_message()
        stop = "" if message.endswith((".", "?")) else "."
        _fail(f"{message}{stop} See --help.", error.exit_code)
    except CommandError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        _fail("Out of memory. Use a shorter --slice or lighter parameters.")
    except Exception as error:
        if (reason := _reason(error)) is None:
            raise
        _fail(reason)


def _collect_seldom() -> None:
    """Imports make many objects and no garbage. Searching them took a third of a short run."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _reason(error: Exception) -> str | None:
    """What to say of an error that the client or the library raised on purpose."""
    from dynascope_client import ClientError, ServiceError

    if isinstance(error, ServiceError) and error.status == 401:
        return "The service needs a valid API key. Put it in DYNASCOPE_API_KEY."
    if isinstance(error, ClientError):
        return str(error)
    from dynascope import DynascopeError

    return str(error) if isinstance(error, DynascopeError) else None


def _fail(message: str, status: int = 1) -> NoReturn:
    from dynascope_cli.display import printable

    say(f"Error: {printable(message)}")
    sys.exit(status)
