import importlib
import os

import pytest
from hypothesis import settings

from benchmarks.processes import Service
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


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One `dynascope serve` with default settings, for the tests that do not disturb it."""
    with Service(tmp_path_factory.mktemp("service"), workers=2) as running:
        yield running


@pytest.fixture(scope="session")
def antropy():
    """A peer that compiles for seconds when imported, which collecting tests need not wait for."""
    return importlib.import_module("antropy")
