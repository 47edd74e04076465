import runpy
import sys

import pytest


def test_the_package_runs_as_a_module(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["evenhand", "--help"])
    monkeypatch.setattr("signal.signal", lambda *_: None)  # The handler would outlive this test.
    with pytest.raises(SystemExit) as stopped:
        runpy.run_module("evenhand", run_name="__main__")
    assert stopped.value.code == 0
    assert "annotate" in capsys.readouterr().out
