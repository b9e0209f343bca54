import os

import pytest
from hypothesis import settings

from benchmarks.reference_data import MissingReferenceDataError, reference_data

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    """The folder of public reference series."""
    try:
        return reference_data()
    except MissingReferenceDataError as error:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(error))
