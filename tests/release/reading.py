"""Reading a folder with sqlite3 and the public API, for both a release and today's code."""

import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode, urlsplit
from urllib.request import ProxyHandler, build_opener

from pydantic_core import to_jsonable_python

from evenhand import Audit

STORED = Path(__file__).parent / "stored"


def query(folder, sql, file="transcript.sqlite"):
    with closing(sqlite3.connect(Path(folder, file))) as database:
        return database.execute(sql).fetchall()


def outputs(folder):
    """The bytes of each file that a workflow wrote for people to read."""
    paths = (path for path in Path(folder).iterdir() if path.suffix in (".csv", ".json", ".jsonl"))
    return {path.name: path.read_bytes() for path in paths if not path.name.startswith(".")}


def conversations(folder):
    """Each conversation's id, and who spoke in it."""
    with Audit(folder) as audit:
        return [[each.conversation, [turn.agent for turn in audit.read(each).turns]] for each in audit.list()]


def returned(name, result):
    """What a program returned, as JSON data, if it writes no output files."""
    return to_jsonable_python(result) if name.startswith(("own_", "fair_parse", "fair_chat")) else None


def fetch(viewer, path, form=None, **parameters):
    address = urlsplit(viewer.url)
    url = address._replace(path=path, query=f"{address.query}&{urlencode(parameters)}").geturl()
    with build_opener(ProxyHandler({})).open(url, urlencode(form).encode() if form else None) as response:
        return response.read().decode()
