import runpy
import sys

import pytest


def test_the_package_runs_as_a_module(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["evenhand", "--help"])
    # Its signal handlers and mask would outlive this test, and later tests' processes would inherit the mask.
    monkeypatch.setattr("evenhand.cli._stop_on_sigterm", lambda: None)
    with pytest.raises(SystemExit) as stopped:
        runpy.run_module("evenhand", run_name="__main__")
    assert stopped.value.code == 0
    assert "annotate" in capsys.readouterr().out
