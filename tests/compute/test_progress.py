import io
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import Mock

import pytest
from huggingface_hub import constants
from rich.console import Console
from structlog.testing import capture_logs

from evenhand.compute import progress
from evenhand.compute.download import download_from_hub, downloading
from evenhand.core.errors import UsageError

CONTENT = b"w" * 5000


class OneFile(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        for header in {"ETag": "e", "X-Repo-Commit": "c" * 40, "Content-Length": len(CONTENT)}.items():
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), OneFile) as server:
        threading.Thread(target=server.serve_forever).start()
        address = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        yield
        server.shutdown()


def test_a_download_moves_our_bar_and_shows_none_of_the_hubs(hub, capfd):
    parts = []
    path = download_from_hub("some/model", "model.safetensors", None, parts.append)
    assert path.read_bytes() == CONTENT
    assert sum(parts) == len(CONTENT)
    assert capfd.readouterr().err == ""


def test_a_terminal_gets_a_bar_and_no_log_line(hub, monkeypatch):
    console = Console(file=io.StringIO(), force_terminal=True, force_interactive=True, width=100)
    monkeypatch.setattr(progress, "stderr_console", lambda: console)
    with capture_logs() as logs, downloading("some/model", 4_000_000) as advance:
        advance(3_000_000)
    assert "Downloading some/model (4 MB)" in console.file.getvalue()
    assert "75%" in console.file.getvalue()
    assert logs == []


def test_a_download_that_would_not_fit_is_not_begun(hub, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: Mock(free=2e9))
    with pytest.raises(UsageError, match=r"5\.0 GB is needed .* 2\.0 GB is free.*HF_HOME"):
        downloading("some/model", 5_000_000_000)
