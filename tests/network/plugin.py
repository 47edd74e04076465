"""Puts every test under the network guard."""

import os
from pathlib import Path

import pytest
from network.network_guard import NetworkGuard


@pytest.fixture(scope="session", autouse=True)
def network_guard():
    guard = NetworkGuard()
    with pytest.MonkeyPatch.context() as patch:
        guard.install(patch.setattr)
        yield guard


@pytest.fixture(autouse=True)
def no_real_provider(network_guard, request, monkeypatch):
    """Hides a developer's own key and endpoint, and fails a test that tried to reach another host."""
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "AZURE_OPENAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    # The subprocesses of these tests include pip, which asks its index.
    if not request.node.get_closest_marker("models"):
        monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    yield
    blocked = network_guard.blocked.copy()
    network_guard.blocked.clear()
    if blocked:
        pytest.fail(f"This test tried to reach {blocked}.")
