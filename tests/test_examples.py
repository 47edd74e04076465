import json
import subprocess
import sys
from pathlib import Path

from evenhand.testing import FakeProvider

ROOT = Path(__file__).parents[1]
SKEPTICS = ROOT / "examples" / "skeptics.py"


def test_a_new_role_and_protocol_run_and_resume(tmp_path):
    def answer(body):
        return json.dumps({"reason": "", "loaded": "spineless" in body["messages"][-1]["content"]})

    with FakeProvider(answer) as provider:
        for _ in range(2):
            command = [sys.executable, SKEPTICS, "m", provider.url]
            printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
            assert "Tuesday.' False" in printed and "again.' True" in printed
    assert provider.answered == 4


def test_mypy_catches_a_request_of_the_wrong_type(tmp_path):
    wrong = tmp_path / "wrong.py"
    wrong.write_text(
        SKEPTICS.read_text().replace("second], claim)", 'second], Finding(reason="", loaded=True))')
    )
    command = [sys.executable, "-m", "mypy", "--strict", SKEPTICS, wrong]
    errors = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()[:-1]
    assert any("ask_all" in error or "List item" in error for error in errors)
    assert all("wrong.py" in error for error in errors)
