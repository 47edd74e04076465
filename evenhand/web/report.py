"""A run as one HTML file, which loads nothing else."""

import os
from pathlib import Path
from typing import Unpack

from evenhand.audit import Audit
from evenhand.audit.findings import read_findings
from evenhand.runs.outputs import writing_report
from evenhand.transcript.catalog import Filters
from evenhand.web.evidence import gather_evidence
from evenhand.web.overview import overview
from evenhand.web.rendering import render
from evenhand.web.snapshots import Snapshot

_TEXTS, _CONVERSATIONS = 200, 100
"""More would not go through e-mail."""


def write_report(
    folder: str | os.PathLike[str], out: str | os.PathLike[str] | None = None, **filters: Unpack[Filters]
) -> Path:
    """Write the overview, the texts at both ends of the scale with their votes, and some conversations.

    The conversations are those that `filters` pick, or else the most contested.
    `out` is by default `report.html` in the folder.
    """
    with Audit(folder) as audit, audit.reading():
        entries = audit.list(limit=_CONVERSATIONS, **filters)
        if not any(filters.values()):
            entries = audit.list(limit=_CONVERSATIONS, disagreement=True) or entries
        snapshot = Snapshot.take(audit, filters.get("run"))
        rows = snapshot.ranked(filters.get("text") or "")
        shown = rows if len(rows) <= _TEXTS else rows[: _TEXTS // 2] + rows[-_TEXTS // 2 :]
        page = render(
            "report",
            url=None,
            folder=audit.folder.resolve().name,
            snapshot=snapshot,
            verification=audit.verify(),
            texts=[(row, gather_evidence(audit, snapshot, row.text)) for row in shown],
            dialogues=[audit.read(entry) for entry in entries],
            reviews=[],
            findings=read_findings(audit.transcript, snapshot.study.run.id) if snapshot.study else [],
            **overview(audit, snapshot),
        )
    path = Path(out or audit.folder / "report.html")
    with writing_report(path, audit.folder) as stream:
        stream.write(page)
    return path
