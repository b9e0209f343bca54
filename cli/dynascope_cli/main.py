"""The commands, and how their errors are told. Each loads the library only when it runs."""

import sys
from typing import Annotated

import typer

from dynascope_cli import analyses, analyze, demo, flags, jobs, roles
from dynascope_cli.console import CommandError, say
from dynascope_jobs.starting import loading_for_good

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
    # Most of a short run is imports, whose objects are not worth collecting.
    with loading_for_good():
        status = _run()
    sys.exit(status)


def _run() -> int:
    try:
        return app(prog_name="dynascope", standalone_mode=False) or 0
    except typer.TyperException as error:
        message = error.format_message()
        stop = "" if message.endswith((".", "?")) else "."
        return _fail(f"{message}{stop} See --help.", error.exit_code)
    except Exception as error:
        if (reason := _reason(error)) is None:
            raise
        return _fail(reason)


def _reason(error: Exception) -> str | None:
    """What to say of an error, or None for a bug. The library is loaded only as a last resort."""
    from dynascope_client import ClientError, ServiceError

    match error:
        case OSError() if error.filename:
            return f"{error.filename}: {error.strerror}."
        case MemoryError():
            return "Out of memory. Use a shorter --slice or lighter parameters."
        case ServiceError(status=401):
            return "The service needs a valid API key. Put it in DYNASCOPE_API_KEY."
        case CommandError() | ClientError() | OSError():
            return str(error)
    from dynascope import DynascopeError

    return str(error) if isinstance(error, DynascopeError) else None


def _fail(message: str, status: int = 1) -> int:
    from dynascope_cli.display import printable

    say(f"Error: {printable(message)}")
    return status
