"""The guard is tried only on mocks and on a server of the test's own, so no packet leaves if it is broken."""

import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from unittest.mock import Mock

import pytest
from network import network_guard as guard_module
from network.network_guard import Blocked, NetworkGuard

from evenhand import Endpoint, annotate_sync
from evenhand.testing import FakeProvider, PlantedOrder

OUTSIDE, OUTSIDE_ADDRESS = "provider.invalid", "192.0.2.1"


@pytest.mark.parametrize("host", [None, "localhost", "127.0.0.1", "::1", "huggingface.co"])
def test_this_machine_and_model_downloads_are_allowed(host):
    assert NetworkGuard().allows(host)


@pytest.mark.parametrize(
    "host", [OUTSIDE, OUTSIDE_ADDRESS, "2001:db8::1", "localhost.invalid", "chat.huggingface.co.invalid"]
)
def test_no_other_host_is_allowed(host):
    assert not NetworkGuard().allows(host)


def test_a_name_is_blocked_before_it_is_looked_up():
    resolver = Mock()

    with pytest.raises(Blocked, match=OUTSIDE):
        NetworkGuard().guard_look_up(resolver)(OUTSIDE, 443)

    resolver.assert_not_called()


@pytest.mark.parametrize("arguments", [[(OUTSIDE, 443)], [(OUTSIDE_ADDRESS, 443)], [b"data", (OUTSIDE, 53)]])
def test_an_address_is_blocked_before_anything_is_sent(arguments):
    method = Mock()

    with pytest.raises(Blocked):
        NetworkGuard().guard_method(method)(Mock(family=socket.AF_INET), *arguments)

    method.assert_not_called()


def test_the_address_of_a_download_host_is_allowed_once_it_is_looked_up():
    guard = NetworkGuard()
    resolver = Mock(return_value=[(socket.AF_INET, socket.SOCK_STREAM, 6, "", (OUTSIDE_ADDRESS, 443))])

    guard.guard_look_up(resolver)("huggingface.co", 443)

    assert guard.allows(OUTSIDE_ADDRESS)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize("batch", [False, True])
def test_a_run_ends_at_once_and_does_not_retry(host, batch, network_guard, monkeypatch, tmp_path):
    planted = PlantedOrder.normal(4)
    with FakeProvider(planted) as provider, monkeypatch.context() as patch:
        patch.setattr(network_guard, "allows", lambda host: False)
        model = Endpoint("toy", base_url=provider.url.replace("127.0.0.1", host), batch=batch)

        with suppress(Blocked, BaseExceptionGroup):
            annotate_sync(planted.texts, "political", model=model, out=tmp_path, progress=False)

    tried = network_guard.blocked.copy()
    network_guard.blocked.clear()
    assert tried == [host]
    assert provider.requests == []


def test_a_test_that_swallows_the_error_still_fails(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(guard_module.__file__).parents[1]))
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(f"""
        from contextlib import suppress
        from unittest.mock import Mock

        def test_swallows(network_guard):
            with suppress(BaseException):
                network_guard.guard_look_up(Mock())("{OUTSIDE}", 443)
    """)

    result = pytester.runpytest_subprocess("-p", "network.plugin")

    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines([f"*tried to reach*{OUTSIDE}*"])


def test_a_subprocess_is_guarded_too():
    with FakeProvider(str) as provider:
        code = (
            "import socket, network_guard; network_guard.is_local = lambda host: False; "
            f"socket.create_connection(('127.0.0.1', {provider.port}))"
        )
        child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)

    assert "Blocked: A test tried to reach" in child.stderr
