"""What every page needs: the run, a template, links and forms."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException as AnyHTTPException

from evenhand.audit import Audit
from evenhand.core.errors import EvenhandError
from evenhand.web.rendering import POLICY, render
from evenhand.web.snapshots import Follower, Snapshot
from evenhand.workflows.annotation.study import Study

_HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Visit:
    request: Request
    audit: Audit
    snapshot: Snapshot

    @property
    def study(self) -> Study:
        if self.snapshot.study is None or not self.snapshot.has_tuples:
            raise HTTPException(404, "This run has no tuples to review.")
        return self.snapshot.study

    def page(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        return page(self.request, template, status, snapshot=self.snapshot, **values)

    def link(self, path: str, **query: object) -> str:
        return link(self.request, self.snapshot, path, **query)

    def of_run(self, run: str) -> "Visit":
        return replace(self, snapshot=self.request.app.state.follower.snapshot(self.audit, run))


@contextmanager
def visit(request: Request) -> Iterator[Visit]:
    """Open the run for one page. A FastAPI dependency could change threads, which SQLite forbids."""
    follower: Follower = request.app.state.follower
    with Audit(follower.folder, follow=False) as audit, audit.reading():
        yield Visit(request, audit, follower.snapshot(audit, request.query_params.get("run")))


async def _form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


Form = Annotated[dict[str, str], Depends(_form)]


def show_error(request: Request, error: Exception) -> Response:
    if isinstance(error, AnyHTTPException):
        return page(request, "error", error.status_code, message=error.detail, snapshot=None)
    message = str(error) if isinstance(error, EvenhandError) else "That address is not one of the viewer's."
    return page(request, "error", 400, message=message, snapshot=None)


def page(
    request: Request, template: str, status: int, *, snapshot: Snapshot | None, **values: Any
) -> HTMLResponse:
    state = request.app.state
    values |= {"folder": state.follower.folder.resolve().name, "can_correct": state.chatting is not None}
    url = partial(link, request, snapshot)
    html = render(template, url=url, is_live=True, token=state.token, snapshot=snapshot, **values)
    return HTMLResponse(html, status, _HEADERS)


def link(request: Request, snapshot: Snapshot | None, path: str, **query: object) -> str:
    """An address with the token and the run in it. A cookie would also go to other servers on this host."""
    query = {"token": request.app.state.token, "run": snapshot and snapshot.run_id, **query}
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}"
