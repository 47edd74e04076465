"""The viewer's server, on a thread of its own."""

import os
import secrets
import socket
import threading
import time
from typing import Self

import uvicorn

from evenhand.core.errors import UsageError
from evenhand.web.guard import Guard
from evenhand.web.rendering import compile_templates
from evenhand.web.routes import make_app
from evenhand.web.snapshots import Follower


class Viewer:
    """Serves a run's folder on loopback for as long as its `with` block lasts. Open `url`.

    Args:
        folder: The run's folder.
        port: By default, any that is free.
        run: The id of the run whose texts and scores are shown. By default, the latest annotation.
    """

    def __init__(self, folder: str | os.PathLike[str], *, port: int = 0, run: str | None = None) -> None:
        follower, token = Follower(folder, run), secrets.token_urlsafe(24)
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise UsageError(
                f"Cannot listen on port {port} ({os.strerror(error.errno or 0)}); choose another."
            ) from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each page waits 40 ms.
        compile_templates()
        follower.rescore()  # The run may have gone on since the last vote.
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/?token={token}"
        app = Guard(make_app(follower, token), token)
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
        self._socket.close()

    def wait(self) -> None:
        """Until Ctrl-C."""
        while self._thread.is_alive():
            time.sleep(0.2)
