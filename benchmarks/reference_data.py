"""Where tests, benchmarks and examples find the public series that are not part of the project."""

import os
from pathlib import Path

FOLDER = Path(
    os.environ.get("DYNASCOPE_REFERENCE_DATA", Path(__file__).parents[2] / "shared" / "data")
)


class MissingReferenceDataError(FileNotFoundError):
    pass


def reference_data() -> Path:
    if not FOLDER.is_dir():
        raise MissingReferenceDataError(
            f"There is no reference data in {FOLDER}; set DYNASCOPE_REFERENCE_DATA to its folder."
        )
    return FOLDER
