"""A run as one HTML file, which loads nothing else."""

import os
from collections import Counter
from pathlib import Path
from typing import NamedTuple, Unpack

from evenhand.audit import Audit
from evenhand.core.search import fold, holds
from evenhand.runs.outputs import writing_report
from evenhand.transcript.catalog import Filters
from evenhand.transcript.events import Kind
from evenhand.web.evidence import gather_evidence
from evenhand.web.overview import overview
from evenhand.web.rendering import render
from evenhand.web.snapshots import Ranked, Snapshot

_TEXTS, _CONVERSATIONS = 200, 100
"""More would not go through e-mail."""
_FILTERS = {
    "stage": "in the stage “{}”",
    "outcome": "whose outcome is “{}”",
    "agent": "in which {} was asked",
    "text": "about a text that holds “{}”",
    "disagreement": "in which agents disagreed",
    "overruled": "in which the judge overruled a majority",
}


class Member(NamedTuple):
    name: str
    part: str
    backend: str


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
        runs = Counter(entry.run for entry in (audit.list(**filters) if is_filtered else ()))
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
        part = fold(filters.get("text") or "")
        rows = [row for text, row in snapshot.folded if holds(text, part)]
        shown = _both_ends(rows)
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
            filters=[words.format(value) for name, words in _FILTERS.items() if (value := filters.get(name))],
            text_filter=part,
            matching_texts=len(rows),
            matching_conversations=runs[snapshot.run_id or ""],
            panel=_panel(audit, snapshot),
            findings=snapshot.findings(audit),
            **figures,
        )
    path = Path(out or audit.folder / "report.html")
    with writing_report(path, audit.folder) as stream:
        stream.write(page)
    return path


def _both_ends(rows: list[Ranked]) -> list[Ranked]:
    if len(rows) > _TEXTS:  # A text with no score is at neither end.
        rows = [row for row in rows if row.score is not None] or rows
    return rows if len(rows) <= _TEXTS else rows[: _TEXTS // 2] + rows[-_TEXTS // 2 :]


def _panel(audit: Audit, snapshot: Snapshot) -> list[Member]:
    """An annotation's seats, and any other agent that its protocol asked."""
    if snapshot.study is None:
        return []
    settings, run = snapshot.settings, snapshot.study.run.id
    asked, uses = audit.catalog.agents(run), audit.transcript.usage(run)
    seats = {
        "screen": settings.get("screen", []),
        "referee": settings["referees"],
        "adviser": [seat for seat in settings.get("advisers", []) if seat["name"] in asked],
        "judge": [settings["judge"]] * (settings["judge"]["name"] in asked),
    }
    roles = {seat["name"]: (part, seat["role"]) for part, own in seats.items() for seat in own}
    named = audit.transcript.events("run = ? AND kind = ?", run, Kind.RULED_BY)
    judges = {name for event in named for name in event.read()}
    roles |= {name: ("judge" if name in judges else "also asked", "") for name in asked if name not in roles}
    return [
        Member(name, part, ", ".join(dict.fromkeys(use.model for use in uses if use.agent == name)) or role)
        for name, (part, role) in roles.items()
    ]
