"""Recording an analysis of a folder, and reading it back for the methods text and the report."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from evenhand.core.encoding import digest
from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.runs.outputs import set_aside_findings, writing_report
from evenhand.transcript import Transcript, findings
from evenhand.transcript.findings import Basis as Basis
from evenhand.transcript.findings import RecordedFinding


class Finding(BaseModel):
    """A recorded comparison, validation or scan, as text to show."""

    methods: str
    """Sentences for a methods section."""
    tables: list[list[list[str]]]
    """Each has a row with its title, one with its header, and then its rows."""
    notes: list[str] = []
    plot: str = ""
    """SVG."""
    lead: str = ""
    """The result in one sentence, shown first."""


class _OldFinding(Finding):
    basis: str


def record_finding(
    transcript: Transcript,
    basis: Basis,
    kind: str,
    shown: Finding,
    *,
    name: str | None = None,
    options: Mapping[str, Any] | None = None,
    inputs: Mapping[str, Any] | None = None,
    files: Mapping[str, str] | None = None,
    out: str | os.PathLike[str] | None = None,
) -> list[Path]:
    """Put a finding on the record, write its files, and return their paths.

    `verify`, `replay` and the moving of stale files then cover it, whatever its kind. In a read-only folder
    nothing is recorded, and files can still go to `out`.

    Args:
        transcript: That of the folder that was analysed.
        basis: `Basis.published` or `Basis.so_far`, taken before the results were read.
        kind: The analysis, such as "compare".
        shown: What the methods text and the viewer show of it.
        name: It is shown in the place of an earlier finding with this name. By default, its kind.
        options: The command's options, as JSON data and without local paths.
        inputs: What it read beyond the transcript, such as `{"labels": gold.for_record()}`.
        files: The text of each file to write, by its plain name.
        out: The folder for the files. By default, the run's.
    """
    folder, files = transcript.path.parent, files or {}
    target = Path(out or folder)
    if target.is_file():
        raise UsageError(f"{target} is a file; give --out a folder for the report.")
    in_folder = target.resolve() == folder.resolve()
    finding = RecordedFinding(
        kind=kind,
        name=name or kind,
        basis=basis,
        options=dict(options or {}),
        inputs=dict(inputs or {}),
        shown=shown.model_dump(),
        files=dict(files),
        in_folder=in_folder,
        events=transcript.last()[0],
    )
    try:
        findings.append(folder, finding)
    except UsageError as error:
        if files and in_folder:
            raise
        get_logger().warning(f"This finding is not on the record. {error}")
    for file, content in files.items():
        target.mkdir(parents=True, exist_ok=True)
        with writing_report(target / file, target) as stream:
            stream.write(content)
    if files and in_folder and basis.workflow and not basis.is_published(transcript):
        set_aside_findings(transcript)  # A run published while this one was being worked out.
    return [target / file for file in files]


def read_findings(transcript: Transcript, run: str) -> list[Finding]:
    """Those that were made from a run's results as they now stand."""
    found = _old_findings(transcript, run)
    for each in findings.recorded(transcript.path.parent):
        if each.basis.run == run and each.basis.holds(transcript):
            found[digest(run, each.name)] = Finding.model_validate(each.shown)
    return sorted(found.values(), key=lambda each: each.methods)


def _old_findings(transcript: Transcript, run: str) -> dict[str, Finding]:
    """Those that release 9f408c6 stored, by the digest of their run and name."""
    conclusion = transcript.conclusion("annotate", run)
    found: dict[str, Finding] = {}
    if conclusion and findings.may_have_old_findings(transcript):
        for path in (transcript.path.parent / findings.OLD_FOLDER).glob("*.json"):
            with suppress(OSError, ValueError):  # It is only a copy, and its command can be run again.
                old = _OldFinding.model_validate_json(path.read_bytes())
                if old.basis == conclusion.digest:
                    found[path.stem] = old
    return found
