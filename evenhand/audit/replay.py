"""Rebuilding a folder's outputs from its transcript, with no model and no network."""

import tempfile
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from evenhand.core.errors import UsageError
from evenhand.runs.layouts import row_layout
from evenhand.runs.outputs import file_digest
from evenhand.runs.workflow import LAYOUTS as LAYOUTS
from evenhand.transcript import Transcript, findings
from evenhand.transcript.integrity import Verification, verify
from evenhand.workflows import augmentation, fairness, pipeline  # noqa: F401 - they register their layouts

MATCHES = "matches"
UNCHANGED = "has the digest that was recorded; import its workflow's code to rebuild it"


@dataclass(frozen=True)
class Replay:
    verification: Verification
    files: dict[str, str]
    """For each output: "matches", "is missing", or the line where it first differs."""

    @property
    def ok(self) -> bool:
        return self.verification.ok and set(self.files.values()) <= {MATCHES, UNCHANGED}

    def __str__(self) -> str:
        lines = [f"{name} {verdict}." for name, verdict in self.files.items()] or [
            "No workflow has written its outputs here, so there is nothing to compare. "
            "`evenhand audit export` gives each conversation's result."
        ]
        return "\n".join([*lines, str(self.verification)])


def replay(transcript: Transcript, out: Path | None) -> Replay:
    folder, files = transcript.path.parent, {}
    if out and out.exists() and (out.is_file() or any(out.iterdir())):
        raise UsageError(f"{out} is not empty; choose a new folder for the rebuilt files.")
    with tempfile.TemporaryDirectory() as scratch:
        rebuilt = out or Path(scratch)
        try:
            rebuilt.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"Cannot make {out} ({error.strerror}); choose another folder.") from error
        for name in filter(str.isidentifier, {run.workflow or "" for run in transcript.runs()}):
            conclusion, outputs = transcript.conclusion(name), transcript.outputs(name)
            if name not in LAYOUTS and outputs and outputs.own_layout:
                for file, digest in outputs.files.items():
                    is_same = (folder / file).is_file() and file_digest(folder / file) == digest
                    files[file] = UNCHANGED if is_same else "is missing, or has been changed"
            elif conclusion:
                LAYOUTS.get(name, row_layout(name)).rebuild(transcript, conclusion, rebuilt)
        current = [each for each in findings.recorded(folder) if each.basis.is_published(transcript)]
        for name, finding in findings.by_file(current).items():
            _write_new(rebuilt / name, finding.files[name])
        files |= {path.name: _compare(path, folder / path.name) for path in sorted(rebuilt.iterdir())}
        for finding in reversed(current):  # Those that were written elsewhere have nothing to match.
            for name, content in finding.files.items():
                _write_new(rebuilt / name, content)
    return Replay(verify(transcript), files)


def _write_new(path: Path, content: str) -> None:
    """Write a finding's file, which never takes the place of one that was rebuilt before it."""
    if not path.exists():
        path.write_text(content, "utf-8", "replace", newline="")


def _compare(rebuilt: Path, original: Path) -> str:
    if not original.is_file():
        return "is missing"
    with rebuilt.open("rb") as ours, original.open("rb") as theirs:
        lines = (number for number, (a, b) in enumerate(zip_longest(ours, theirs), 1) if a != b)
        return f"differs, first at line {line:,}" if (line := next(lines, None)) else MATCHES
