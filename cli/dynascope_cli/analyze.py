"""`dynascope analyze`: one analysis of one file, in this process."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer


def analyze(
    file: Annotated[Path, typer.Argument(help="The series.")],
    analysis: Annotated[str, typer.Option(help="A name from the catalogue.")] = "profile",
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Analyse a file."""
    import dynascope
    from dynascope.reading import Limits
    from dynascope_jobs.records import encode
    from dynascope_jobs.specs import JobSpec
    from dynascope_jobs.work import params_used, prepare

    spec = JobSpec(analysis=analysis, series=str(file))
    result = prepare(spec, lambda _, path: dynascope.read(Path(path)), Limits()).run()
    job: dict[str, Any] = {
        "analysis": analysis,
        "status": "succeeded",
        "params": params_used(spec, result),
        "result": json.loads(result.model_dump_json()),
        "warnings": result.warnings,
    }
    print(encode(job) if as_json else result)
