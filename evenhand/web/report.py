"""A run as one HTML file, which loads nothing else."""

import os
from pathlib import Path
from typing import Unpack

from evenhand.audit import Audit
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
    """Write what one run asked and found, the texts at both ends of the scale, and some conversations.

    The conversations are those that `filters` pick, or else the most contested.
    `out` is by default `report.html` in the folder.
    """
    with Audit(folder) as audit, audit.reading():
        is_filtered = any(value for name, value in filters.items() if name != "run")
        # A stage or an agent that was asked for may belong to another run than the latest annotation.
        runs = {entry.run for entry in audit.list(**filters)} if is_filtered else set()
        snapshot = Snapshot.take(audit, filters.get("run"))
        if runs and snapshot.run_id not in runs:
            snapshot = Snapshot.take(audit, next(run.id for run in snapshot.runs[::-1] if run.id in runs))
        figures, filters = overview(audit, snapshot), filters | Filters(run=snapshot.run_id)
        picks = [filters] if is_filtered else [filters | Filters(disagreement=True), filters]
        entries = {
            entry.number: entry
            for each in (picks if figures["progress"] else ())
            for entry in audit.list(limit=_CONVERSATIONS, **each)
        }
        dialogues = [audit.read(entry) for entry in [*entries.values()][:_CONVERSATIONS]]
        rows = snapshot.ranked(filters.get("text") or "")
        shown = rows if len(rows) <= _TEXTS else rows[: _TEXTS // 2] + rows[-_TEXTS // 2 :]
        places = {f"/texts/{row.item}": f"#text-{row.item}" for row in shown}
        places |= {f"/conversations/{each.number}": f"#conversation-{each.number}" for each in dialogues}
        page = render(
            "report",
            url=lambda path, **_: places.get(path),
            is_live=False,
            folder=audit.folder.resolve().name,
            snapshot=snapshot,
            verification=audit.verify(),
            texts=[(row, gather_evidence(audit, snapshot, row.text)) for row in shown],
            dialogues=dialogues,
            findings=snapshot.findings(audit),
            **figures,
        )
    path = Path(out or audit.folder / "report.html")
    with writing_report(path, audit.folder) as stream:
        stream.write(page)
    return path
