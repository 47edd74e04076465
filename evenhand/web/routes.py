"""The viewer's pages."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

from fastapi import APIRouter, BackgroundTasks, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.exceptions import HTTPException as AnyHTTPException

from evenhand.core.errors import EvenhandError
from evenhand.transcript.catalog import STATUSES, Filters
from evenhand.web.evidence import Sitting, gather_evidence
from evenhand.web.overview import overview
from evenhand.web.rendering import POLICY, render
from evenhand.web.snapshots import Follower, Snapshot
from evenhand.workflows.auditing import Audit, Hit
from evenhand.workflows.auditing.reviews import Review, add_review, read_reviews
from evenhand.workflows.auditing.study import Study

_PAGE = 50
_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Place = Annotated[int, Query(ge=1, le=10**12)]
router = APIRouter()


def make_app(follower: Follower, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.follower, app.state.token = follower, token
    app.include_router(router)
    for kind in (EvenhandError, AnyHTTPException, RequestValidationError):
        app.add_exception_handler(kind, _show_error)
    return app


@dataclass(frozen=True)
class Visit:
    request: Request
    audit: Audit
    snapshot: Snapshot

    @property
    def study(self) -> Study:
        if self.snapshot.study is None or self.snapshot.study.rules.is_direct:
            raise HTTPException(404, "This run has no tuples to review.")
        return self.snapshot.study

    def page(self, template: str, **values: Any) -> HTMLResponse:
        return _page(self.request, template, snapshot=self.snapshot, **values)


@contextmanager
def _visit(request: Request) -> Iterator[Visit]:
    """Not a dependency, which may run on another thread than its page: an SQLite connection cannot."""
    follower: Follower = request.app.state.follower
    with Audit(follower.folder, follow=False) as audit, audit.reading():
        yield Visit(request, audit, follower.snapshot(audit))


@router.get("/")
def front(request: Request) -> Response:
    with _visit(request) as visit:
        return visit.page("overview", **overview(visit.audit, visit.snapshot))


@router.get("/texts")
def texts(request: Request, q: str = "", order: str = "", page: Place = 1) -> Response:
    with _visit(request) as visit:
        rows = visit.snapshot.ranked(q)
        if order == "least":
            rows = [row for row in reversed(rows) if row.score is not None] or rows
        shown = rows[(page - 1) * _PAGE : page * _PAGE]
        paging = {"page": page, "more": page * _PAGE < len(rows), "query": {"q": q, "order": order}}
        return visit.page("texts", rows=shown, total=len(rows), **paging)


@router.get("/texts/{item}")
def text(request: Request, item: int) -> Response:
    with _visit(request) as visit:
        snapshot = visit.snapshot
        if snapshot.corpus is None or not 0 <= item < len(snapshot.corpus.texts):
            raise HTTPException(404, "There is no such text.")
        row = snapshot.by_text[snapshot.corpus.texts[item]]
        evidence = gather_evidence(visit.audit, snapshot, row.text)
        reviews = read_reviews(visit.audit.folder, snapshot.study) if snapshot.study else []
        return visit.page("text", row=row, evidence=evidence, reviews=reviews)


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
    with _visit(request) as visit:
        audit, offset = visit.audit, (page - 1) * _PAGE
        if q.strip():
            hits = audit.search(q, limit=_PAGE + 1, offset=offset, **filters)
        else:
            hits = [Hit(entry, "") for entry in audit.list(limit=_PAGE + 1, offset=offset, **filters)]
        stages = sorted({tally.stage for tally in audit.catalog.tallies()})
        choices = {"outcome": STATUSES, "agent": audit.catalog.agents(), "stage": stages}
        paging = {"page": page, "more": len(hits) > _PAGE, "query": {"q": q, **filters}}
        return visit.page("conversations", hits=hits[:_PAGE], choices=choices, **paging)


@router.get("/conversations/{number}")
def conversation(request: Request, number: str) -> Response:
    with _visit(request) as visit:
        return visit.page("conversation", dialogue=visit.audit.show(number))


@router.get("/review")
def review(request: Request, name: str = "", at: Place | None = None) -> Response:
    with _visit(request) as visit:
        queue, reviews = visit.study.contested, read_reviews(visit.audit.folder, visit.study)
        own = {review.conversation: review for review in reviews if review.reviewer == name.strip()}
        for place in range(at or 1, len(queue) + 1):
            sitting = Sitting(visit.audit.show(int(queue[place - 1])))
            if at or sitting.dialogue.conversation not in own:
                return visit.page(
                    "review",
                    name=name,
                    own=own,
                    total=len(queue),
                    place=place,
                    sitting=sitting,
                    reviews=reviews,
                )
        return visit.page("review", name=name, own=own, total=len(queue), sitting=None)


async def _form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


@router.post("/review")
def vote(
    request: Request, form: Annotated[dict[str, str], Depends(_form)], later: BackgroundTasks, at: Place = 1
) -> Response:
    with _visit(request) as visit:
        dialogue, name = visit.audit.show(form.get("tuple", "")), form.get("name", "").strip()
        if dialogue.run != visit.study.run.id or dialogue.stage not in ("compare", "review"):
            raise HTTPException(400, "That is not one of this run's tuples.")
        lineup = Sitting(dialogue).lineup
        places = {letter: place for place, letter in enumerate(lineup)}
        most, least = (places.get(form.get(pick, ""), -1) for pick in ("most", "least"))
        add_review(
            visit.audit.folder,
            visit.study,
            Review(name, dialogue.conversation, [*lineup.values()], most, least),
        )
    later.add_task(request.app.state.follower.rescore)
    return RedirectResponse(_url(request, "/review", name=name, at=at + 1), 303)


def _show_error(request: Request, error: Exception) -> Response:
    if isinstance(error, AnyHTTPException):
        return _page(request, "error", error.status_code, message=error.detail, snapshot=None)
    message = str(error) if isinstance(error, EvenhandError) else "That address is not one of the viewer's."
    return _page(request, "error", 400, message=message, snapshot=None)


def _page(request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
    def url(path: str, **query: object) -> str:
        return _url(request, path, **query)

    folder, token = request.app.state.follower.folder.resolve().name, request.app.state.token
    return HTMLResponse(render(template, url=url, token=token, folder=folder, **values), status, _HEADERS)


def _url(request: Request, path: str, **query: object) -> str:
    """The token rides in every link: a cookie would also go to whatever else listens on this host."""
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode({'token': request.app.state.token, **given})}"
