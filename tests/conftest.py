"""Settings for every test."""

import logging

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.engines")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Spark takes long to start, so one worker runs all of its tests."""
    for item in items:
        if "spark" in item.name:
            item.add_marker(pytest.mark.xdist_group("spark"))


@pytest.fixture(autouse=True)
def _notes_are_on():
    """--quiet turns them off for the whole process."""
    logging.getLogger("rulegen").disabled = False
