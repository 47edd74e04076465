"""The viewer's server, on a thread of its own. Its guard keeps out other users and other sites."""

import os
import re
import secrets
import socket
import threading
import time
from contextlib import ExitStack
from typing import Self

import uvicorn
from anyio.from_thread import start_blocking_portal
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from evenhand.core.errors import EvenhandError, UsageError
from evenhand.web import correcting, reviewing, routes
from evenhand.web.chatting import Chatting
from evenhand.web.pages import show_error
from evenhand.web.rendering import compile_templates
from evenhand.web.snapshots import Follower
from evenhand.workflows.fairness import FairChat

# Any port, so that an SSH tunnel works. A name that an attacker points at loopback does not.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")


class Viewer:
    """Serves a run's folder on loopback for as long as its `with` block lasts. Open `url`.

    Args:
        folder: The run's folder.
        port: By default, any that is free.
        run: The id of the run to show first. By default, the latest annotation.
        chat: Adds the page for correcting a classifier's reasons. The viewer opens and closes it.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        port: int = 0,
        run: str | None = None,
        chat: FairChat | None = None,
    ) -> None:
        with ExitStack() as stack:
            chatting = None
            if chat:
                portal = stack.enter_context(start_blocking_portal())
                chatting = Chatting(stack.enter_context(portal.wrap_async_context_manager(chat)), portal)
                stack.callback(chatting.close)
            follower, token = (
                Follower(folder, run),
                secrets.token_urlsafe(24),
            )
            stack.callback(follower.close)
            self._socket = stack.enter_context(_listen(port))
            self._resources = stack.pop_all()
        compile_templates()
        follower.save_reviewed_scores()  # The last viewer may have been killed before it could.
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/{'fair' if chat else ''}?token={token}"
        app = Guard(_make_app(follower, chatting, token), token)
        # No access log: every line of it would hold the token.
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
        self._thread = threading.Thread(target=self._server.run, args=[[self._socket]], daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        while self._thread.is_alive() and not self._server.started:
            time.sleep(0.01)
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = True
        self._thread.join()
        self._resources.close()

    def wait(self) -> None:
        """Block until Ctrl-C."""
        while self._thread.is_alive():
            time.sleep(0.2)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise UsageError(
            f"Cannot listen on port {port} ({os.strerror(error.errno or 0)}); choose another."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each page waits 40 ms.
    return listener


def _make_app(follower: Follower, chatting: Chatting | None, token: str) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.state.follower, app.state.chatting, app.state.token = follower, chatting, token
    app.state.shown_tuples = reviewing.ShownTuples()
    for pages in (routes, reviewing, correcting):
        app.include_router(pages.router)
    for kind in (EvenhandError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, show_error)
    return app


class Guard:
    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        objection = self._object_to(Request(scope)) if scope["type"] == "http" else None
        await (PlainTextResponse(objection, 403) if objection else self._app)(scope, receive, send)

    def _object_to(self, request: Request) -> str | None:
        host = request.headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return "The viewer answers only at 127.0.0.1 and localhost."
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "The viewer takes no requests from other sites."
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token):
            return "Open the whole address that `evenhand serve` printed, with its token."
        return None
