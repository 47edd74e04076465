"""The viewer's pages."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, BackgroundTasks, HTTPException, Query, Request, Response
from fastapi.responses import RedirectResponse

from evenhand.audit import Hit
from evenhand.audit.reviews import Review, add_review, read_reviews
from evenhand.transcript.catalog import STATUSES, Filters
from evenhand.web.evidence import TupleVotes, gather_evidence
from evenhand.web.overview import overview
from evenhand.web.pages import Form, link, visit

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
        if order == "least":
            rows = [row for row in reversed(rows) if row.score is not None] or rows
        shown = rows[(page - 1) * _PAGE : page * _PAGE]
        paging = {"page": page, "more": page * _PAGE < len(rows), "query": {"q": q, "order": order}}
        return seen.page("texts", rows=shown, total=len(rows), **paging)


@router.get("/texts/{item}")
def text(request: Request, item: int) -> Response:
    with visit(request) as seen:
        snapshot = seen.snapshot
        if snapshot.corpus is None or not 0 <= item < len(snapshot.corpus.texts):
            raise HTTPException(404, "There is no such text.")
        row = snapshot.by_text[snapshot.corpus.texts[item]]
        evidence = gather_evidence(seen.audit, snapshot, row.text)
        reviews = read_reviews(seen.audit.folder, snapshot.study.run) if snapshot.study else []
        return seen.page("text", row=row, evidence=evidence, reviews=reviews)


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
        audit, offset = seen.audit, (page - 1) * _PAGE
        if q.strip():
            hits = audit.search(q, limit=_PAGE + 1, offset=offset, **filters)
        else:
            hits = [Hit(entry, "") for entry in audit.list(limit=_PAGE + 1, offset=offset, **filters)]
        stages = sorted({tally.stage for tally in audit.catalog.tallies()})
        choices = {"outcome": STATUSES, "agent": audit.catalog.agents(), "stage": stages}
        paging = {"page": page, "more": len(hits) > _PAGE, "query": {"q": q, **filters}}
        return seen.page("conversations", hits=hits[:_PAGE], choices=choices, **paging)


@router.get("/conversations/{number}")
def conversation(request: Request, number: str) -> Response:
    with visit(request) as seen:
        return seen.page("conversation", dialogue=seen.audit.show(number))


@router.get("/review")
def review(request: Request, name: str = "", at: Place | None = None) -> Response:
    with visit(request) as seen:
        queue, reviews = seen.study.contested, read_reviews(seen.audit.folder, seen.study.run)
        own = {review.conversation: review for review in reviews if review.reviewer == name.strip()}
        page = partial(seen.page, "review", name=name, own=own, total=len(queue))
        for place in range(at or 1, len(queue) + 1):
            voted = TupleVotes(seen.audit.show(int(queue[place - 1])))
            if at or voted.dialogue.conversation not in own:
                return page(place=place, voted=voted, reviews=reviews)
        return page(voted=None)


@router.post("/review")
def vote(request: Request, form: Form, later: BackgroundTasks, at: Place = 1) -> Response:
    with visit(request) as seen:
        dialogue, name = seen.audit.show(form.get("tuple", "")), form.get("name", "").strip()
        if dialogue.run != seen.study.run.id or dialogue.stage not in ("compare", "review"):
            raise HTTPException(400, "That is not one of this run's tuples.")
        lineup = TupleVotes(dialogue).lineup
        places = {letter: place for place, letter in enumerate(lineup)}
        most, least = (places.get(form.get(pick, ""), -1) for pick in ("most", "least"))
        review = Review(name, dialogue.conversation, [*lineup.values()], most, least)
        add_review(seen.audit.folder, seen.study, review)
    later.add_task(request.app.state.follower.rescore)
    return RedirectResponse(link(request, "/review", name=name, at=at + 1), 303)
