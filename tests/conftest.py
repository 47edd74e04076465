import csv
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import structlog
from typer.testing import CliRunner

from evenhand.cli import app

pytest_plugins = ["biographies", "encoders", "studies"]

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_collection_modifyitems(items):
    """The demo takes a third of the time, so one worker starts on it while the other does the rest."""
    items.sort(key=lambda item: item.path.name != "test_wheel.py")


@pytest.fixture(scope="session")
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return PUBLIC_DATA


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    """A developer's own key or endpoint must never be picked up by a test."""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "AZURE_OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def real_model():
    return "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="session")
def real_server(real_model, tmp_path_factory):
    """The base URL of `transformers serve`, running `real_model` on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", real_model]
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    log = tmp_path_factory.mktemp("real_server") / "log.txt"
    # On a busy machine torch's threads spend their time waiting for each other.
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    with log.open("w") as out, subprocess.Popen(command + options, stdout=out, stderr=out, env=env) as server:
        try:
            deadline = time.monotonic() + 600
            while not is_listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"transformers serve did not start:\n{log.read_text()}")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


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
