"""The viewer's pages that only read."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from evenhand.audit import Hit
from evenhand.transcript.catalog import STATUSES, Filters
from evenhand.web.evidence import gather_evidence
from evenhand.web.overview import count_texts, overview
from evenhand.web.pages import Visit, visit

_PAGE = 50
Place = Annotated[int, Query(ge=1, le=10**12)]
router = APIRouter()


@router.get("/")
def front(request: Request) -> Response:
    with visit(request) as seen:
        return seen.page("overview", **overview(seen.audit, seen.snapshot))


@router.get("/texts")
def texts(request: Request, q: str = "", order: str = "", page: Place = 1) -> Response:
    with visit(request) as seen:
        rows = seen.snapshot.ranked(q)
        if order == "least":  # Texts with no score come last either way.
            rows = sorted(rows, key=lambda row: math.inf if row.score is None else row.score)
        shown = rows[(page - 1) * _PAGE : page * _PAGE]
        paging: dict[str, Any] = {
            "page": page,
            "more": page * _PAGE < len(rows),
            "query": {"q": q, "order": order},
        }
        return seen.page("texts", rows=shown, total=len(rows), **paging)


@router.get("/texts/{item}")
def text(request: Request, item: int) -> Response:
    with visit(request) as seen:
        snapshot = seen.snapshot
        if snapshot.corpus is None or not 0 <= item < len(snapshot.corpus.texts):
            raise HTTPException(404, "There is no such text.")
        row = snapshot.by_text[snapshot.corpus.texts[item]]
        return seen.page("text", row=row, evidence=gather_evidence(seen.audit, snapshot, row.text))


@router.get("/conversations")
def conversations(
    request: Request,
    q: str = "",
    outcome: str = "",
    agent: str = "",
    stage: str = "",
    disagreement: str = "",
    page: Place = 1,
) -> Response:
    filters = Filters(outcome=outcome, agent=agent, stage=stage, disagreement=bool(disagreement))
    with visit(request) as seen:
        audit, offset, run = seen.audit, (page - 1) * _PAGE, seen.snapshot.run_id
        stages = sorted({tally.stage for tally in audit.catalog.tallies() if tally.run == run})
        in_run = filters | Filters(run=run)
        if not stages:
            hits: Sequence[Hit] = []
        elif q.strip():
            hits = audit.search(q, limit=_PAGE + 1, offset=offset, **in_run)
        else:
            hits = [Hit(entry, "") for entry in audit.list(limit=_PAGE + 1, offset=offset, **in_run)]
        choices = {"outcome": STATUSES, "agent": audit.catalog.agents(run), "stage": stages}
        paging: dict[str, Any] = {"page": page, "more": len(hits) > _PAGE, "query": {"q": q, **filters}}
        return seen.page("conversations", hits=hits[:_PAGE], choices=choices, **paging)


@router.get("/conversations/{number}")
def conversation(request: Request, number: str) -> Response:
    with visit(request) as seen:
        dialogue = seen.audit.show(number, seen.snapshot.run_id)
        return seen.of_run(dialogue.run).page("conversation", dialogue=dialogue)


@router.get("/scan")
def scan(request: Request) -> Response:
    with visit(request) as seen:
        found = seen.audit.scan(run=seen.snapshot.run_id) if _has_conversations(seen) else None
        return seen.page("scan", scan=found)


@router.get("/scan/{check}")
def cases(request: Request, check: str, agent: str = "", page: Place = 1) -> Response:
    with visit(request) as seen:
        if not _has_conversations(seen):
            raise HTTPException(404, "This run has no conversations to scan yet.")
        offset, run = (page - 1) * _PAGE, seen.snapshot.run_id
        found = seen.audit.cases(check, limit=_PAGE + 1, offset=offset, agent=agent, run=run)
        paging: dict[str, Any] = {"page": page, "more": len(found) > _PAGE, "query": {"agent": agent}}
        return seen.page("cases", check=check, cases=found[:_PAGE], **paging)


def _has_conversations(seen: Visit) -> bool:
    return any(tally.run == seen.snapshot.run_id for tally in seen.audit.catalog.tallies())


@router.get("/findings")
def findings(request: Request) -> Response:
    with visit(request) as seen:
        return seen.page(
            "findings", findings=seen.snapshot.findings(seen.audit), **count_texts(seen.snapshot)
        )
