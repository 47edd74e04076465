import csv
import sys
from pathlib import Path

import pytest
import structlog
from typer.testing import CliRunner

from evenhand.cli import app

pytest_plugins = ["biographies", "encoders", "network.plugin", "pytester", "studies", "swappers"]

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "cluster"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
    # The demo takes a third of the time, so one worker starts on it while the other does the rest.
    items.sort(key=lambda item: item.path.name != "test_wheel.py")


def pytest_make_parametrize_id(val, argname):
    """Bytes can hold the time, as gzip's do, and every worker must collect the same names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return PUBLIC_DATA


@pytest.fixture(scope="session")
def real_model():
    return "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def fresh_logging():
    """The command line sets structlog up for the whole process."""
    yield
    structlog.reset_defaults()


@pytest.fixture
def rows():
    """Reads a CSV file as a list of dicts."""

    def read(path):
        with Path(path).open(encoding="utf-8-sig", newline="") as stream:
            return list(csv.DictReader(stream))

    return read


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs the command line in a scratch folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    return lambda *args: CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
