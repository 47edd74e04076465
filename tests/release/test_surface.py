"""The release's Python API, commands, config keys and routes are all still there."""

import shutil
from pathlib import Path
from urllib.error import HTTPError

import pytest
from release import api_listing, command_listing, programs
from release.fake_models import TEXTS, chat_model, offline
from release.reading import STORED, fetch, query

from evenhand import FairChat, UsageError, Viewer, estimate_sync

CONFIG = STORED / "config.toml"


@pytest.mark.parametrize("name", api_listing.MODULES)
def test_the_python_api_has_no_breaking_change(name):
    today = api_listing.listing(api_listing.MODULES[name])

    changes = api_listing.breaking_changes((STORED / name).read_text(), today)

    assert not changes, "\n".join(changes)


@pytest.mark.parametrize(
    ("old", "new", "breaks"),
    [
        ("def f(a, *, b=...): ...", "def f(a, c=..., *, d=..., b=...): ...", False),
        ("def f(*, a=...): ...", "def f(): ...", True),
        ("def f(*, a=...): ...", "def f(**kwargs): ...", True),
        ("def f(*, a=...): ...", "def f(*, a): ...", True),
        ("def f(a): ...", "def f(a, *, b): ...", True),
        ("def f(a): ...", "def f(*, a): ...", True),
        ("def f(a, b): ...", "def f(b, a): ...", True),
        ("def f(): ...", "async def f(): ...", True),
        ("def f(): ...", "def g(): ...", True),
        ("class A:\n    a = b = ...", "class A:\n    a = ...", True),
        ("class A:\n    __enter__ = ...", "class A: ...", True),
        ("class A:\n    def __init__(a): ...", "class A:\n    def __init__(b): ...", True),
        ("class A(B): ...", "class A(C): ...", True),
    ],
)
def test_which_api_changes_count_as_breaking(old, new, breaks):
    assert bool(api_listing.breaking_changes(old, new)) == breaks


def test_every_command_and_flag_is_still_accepted():
    released = (STORED / "commands.txt").read_text()

    changes = command_listing.breaking_changes(released, command_listing.listing())

    assert not changes, "\n".join(changes)


def test_every_config_key_is_still_accepted(copy):
    assert estimate_sync(TEXTS, "political", config=CONFIG).calls > 0


def test_an_unknown_config_key_is_an_error(copy):
    """Otherwise a key could be dropped without failing the test above."""
    Path("unknown.toml").write_text(CONFIG.read_text().replace("rpm =", "per_minute ="))

    with pytest.raises(UsageError, match="per_minute"):
        estimate_sync(TEXTS, "political", config="unknown.toml")


@pytest.fixture(scope="module")
def request_status(released, tmp_path_factory):
    root = tmp_path_factory.mktemp("viewer")
    folder = shutil.copytree(released / "annotate_umad", root / "run")
    [(number,)] = query(folder, "SELECT min(seq) FROM outcomes")
    chat = FairChat(released / programs.CLASSIFIER, out=root / "chat", model=chat_model())

    def request_status(route):
        method, path, *pairs = route.format(number=number).split()
        form = {"unused": "1"} if method == "POST" else None
        try:
            with offline(root):
                fetch(viewer, path, form, **dict(pair.split("=") for pair in pairs))
        except HTTPError as error:
            return error.code
        return 200

    with Viewer(folder, chat=chat) as viewer:
        yield request_status


@pytest.mark.parametrize("route", (STORED / "routes.txt").read_text().splitlines())
def test_every_route_is_still_served(route, request_status):
    """A POST is sent an incomplete form, which a route that exists turns down with a 400."""
    assert request_status(route) == (200 if route.startswith("GET") else 400)


def test_an_unknown_route_is_not_found(request_status):
    assert request_status("POST /unknown") == 404
