import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from evenhand.compute.cluster.pool import import_ray
from evenhand.core import extras
from evenhand.core.errors import UsageError
from evenhand.core.tracing import _otlp_provider

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]


def command_in(error):
    return shlex.split(str(error).partition("Run: ")[2])


@pytest.mark.parametrize(
    ("extra", "module", "use"),
    [("ray", "ray", import_ray), ("otel", "opentelemetry.sdk.trace", _otlp_provider)],
)
def test_the_command_installs_the_extras_packages_into_this_python(monkeypatch, extra, module, use):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setattr(extras, "find_spec", lambda _: True)
    with pytest.raises(UsageError) as raised:
        use()
    packages = PROJECT["optional-dependencies"][extra]
    assert command_in(raised.value) == [sys.executable, "-m", "pip", "install", *packages]


def test_an_environment_without_pip_is_given_uvs_command(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)
    command = command_in(extras.missing_packages("to_pandas()", "pandas"))
    assert command == ["uv", "pip", "install", "--python", sys.executable, "pandas"]
