import shutil
import sqlite3
from contextlib import closing

import pytest
from roles import Claim

from evenhand import Audit, Engine, LLMAgent
from evenhand.testing import ScriptedModel


@pytest.fixture
async def folder(tmp_path):
    """A run whose index says that its one conversation failed, though it did not."""
    agent = LLMAgent[Claim, str]("writer", ScriptedModel(["Done."]))
    async with Engine(folder := tmp_path / "theirs") as engine:
        [_ async for _ in engine.map(lambda talk, claim: talk.ask(agent, claim), [Claim(text="A.")])]
    with Audit(folder) as audit:
        audit.list()
    with closing(sqlite3.connect(folder / "index.sqlite")) as index:
        index.executescript("UPDATE conversations SET status = 'failed'")
    return folder


def statuses(folder, **options):
    with Audit(folder, **options) as audit:
        return [entry.status for entry in audit.list()]


@pytest.mark.parametrize("follow", [True, False])
def test_an_index_that_came_with_the_folder_is_built_again(folder, tmp_path, follow):
    assert statuses(shutil.copytree(folder, tmp_path / "mine"), follow=follow) == ["done"]


def test_nor_is_one_believed_that_comes_back_to_the_same_place(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "sent")
    shutil.rmtree(folder)
    assert statuses(shutil.copytree(tmp_path / "sent", folder)) == ["done"]


def test_a_link_to_another_database_is_left_alone(folder, tmp_path):
    other = (folder / "index.sqlite").rename(tmp_path / "other.sqlite")
    (folder / "index.sqlite").symlink_to(other)
    before = other.read_bytes()
    assert statuses(folder) == ["done"]
    assert other.read_bytes() == before


def test_an_index_is_built_only_once(folder, tmp_path):
    statuses(mine := shutil.copytree(folder, tmp_path / "mine"))
    before = (mine / "index.sqlite").stat().st_mtime_ns
    statuses(mine)
    assert (mine / "index.sqlite").stat().st_mtime_ns == before
