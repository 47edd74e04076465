import subprocess
import sys

import pytest

import evenhand


@pytest.mark.parametrize("name", evenhand.__all__)
def test_every_export_loads(name):
    assert getattr(evenhand, name).__name__ == name


@pytest.mark.parametrize(
    ("statement", "absent"),
    [
        ("import evenhand.cli", {"torch", "openai", "numpy", "autogen_core"}),
        ("from evenhand import *", {"torch", "transformers"}),
    ],
)
def test_heavy_libraries_load_only_where_used(statement, absent):
    code = f"{statement}; import sys; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not absent & set(loaded.split())
