"""Starting, asking and stopping llama.cpp's server. It listens on loopback only, and needs a key."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit
from weakref import WeakSet, finalize

import psutil

from evenhand.core.errors import CallFailed, RunStopped, UsageError
from evenhand.core.text import excerpt

_HOST = "127.0.0.1"
_MEMORY_BESIDE_WEIGHTS = 2**30


class Server:
    """A GGUF model in a process of its own, which starts at the first request and again after `stop`."""

    _all: ClassVar[WeakSet["Server"]] = WeakSet()

    def __init__(self, path: Path, *, on_gpu: bool) -> None:
        self.slots = 16 if on_gpu else 8
        """How many prompts it works on at once."""
        self.context = 16_384 if on_gpu else 4096
        """How many tokens those may hold together."""
        self.folder = ""
        """Where the running process saves its slots."""
        self._path = path
        self._on_gpu = on_gpu
        self._key = secrets.token_urlsafe()
        self._port: int | None = None
        self._is_closed = False
        self._kill: Any = lambda: None
        self._all.add(self)

    def request(self, route: str, body: object = None) -> Any:
        """GET a route, or POST a body to it."""
        return self.request_all(route, [body])[0]

    def request_all(self, route: str, bodies: Sequence[object]) -> list[Any]:
        """Send every request before reading any reply, so that the server works on them together."""
        self.start()
        headers = {"Authorization": f"Bearer {self._key}", "Content-Type": "application/json"}
        connections = [HTTPConnection(_HOST, self._port) for _ in bodies]
        try:
            for connection, body in zip(connections, bodies, strict=True):
                method, payload = ("GET", None) if body is None else ("POST", json.dumps(body))
                connection.request(method, route, payload, headers)
            replies = [json.loads(each.getresponse().read().decode(errors="replace")) for each in connections]
        except (OSError, HTTPException) as error:
            self.stop()
            raise RunStopped(
                f"llama.cpp ended while it ran {self._path.name}, perhaps for lack of memory. Run again."
            ) from error
        finally:
            for connection in connections:
                connection.close()
        if failed := next((reply for reply in replies if "error" in reply), None):
            raise CallFailed(f"llama.cpp says: {excerpt(failed['error']['message'], 300)}")
        return replies

    def start(self) -> None:
        if self._is_closed:  # Otherwise a batch that was interrupted would be tried again.
            raise RunStopped(f"{self._path.name} has been closed.")
        if self._port:
            return
        if psutil.virtual_memory().available < self._path.stat().st_size + _MEMORY_BESIDE_WEIGHTS:
            for other in self._all:  # Models take turns on one thread, so the others are idle.
                other.stop()
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            # -P keeps this folder's modules from hiding the standard library's. A session of its own keeps
            # Ctrl-C from reaching it.
            command = [sys.executable, "-P", str(Path(__file__).with_name("serve.py"))]
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, start_new_session=True
            )
            assert process.stdin
            assert process.stdout
            self.folder = tempfile.mkdtemp(prefix="evenhand-")
            self._kill = finalize(self, _kill, process, self.folder)
            process.stdin.write(json.dumps(self._settings()).encode() + b"\n")
            process.stdin.flush()
            self._port = urlsplit(process.stdout.readline().decode().strip()).port
            if not self._port:
                self.stop()
                log.seek(0)
                raise UsageError(
                    f"llama.cpp could not load {self._path} ({excerpt(log.read(), 400)}). "
                    "Check that it is a whole GGUF file, and that it fits in memory."
                )

    def stop(self) -> None:
        self._port = None
        self._kill()

    def close(self) -> None:
        """Stop for good, from any thread."""
        self._is_closed = True
        self.stop()

    def make_room(self, tokens: int) -> None:
        """Have the context hold this many tokens. It starts small, since all of it takes memory."""
        while self.context < tokens:
            self.context *= 2
            self.stop()
        self.start()

    def _settings(self) -> dict[str, object]:
        return {
            "path": str(self._path),
            "threads": _threads(),
            "hostnames": [_HOST],
            "port": 0,
            "api_keys": [self._key],
            "ui": False,
            "n_gpu_layers": -1 if self._on_gpu else 0,
            "n_parallel": self.slots,
            "n_threads_http": self.slots + 1,
            "n_ctx": self.context,
            "kv_unified": True,
            "cache_ram_mib": 0,
            "slot_save_path": self.folder + os.sep,
            "warmup": False,
            "verbosity": 1,
        }


def _threads() -> int:
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return int(asked)
    cores = psutil.cpu_count(logical=False) or 1
    return min(cores, len(os.sched_getaffinity(0))) if sys.platform == "linux" else cores


def _kill(process: subprocess.Popen[bytes], folder: str) -> None:
    with process:
        process.kill()
    shutil.rmtree(folder, ignore_errors=True)
