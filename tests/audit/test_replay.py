import asyncio
import json
import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from panels import calls, comparers, readers

from evenhand import Audit, Panel, annotate
from evenhand.testing import PlantedOrder

PLANTED = PlantedOrder.normal(40)


def replay(folder):
    with Audit(folder) as audit:
        return audit.replay()


def test_every_output_is_rebuilt_from_the_transcript_alone(cli, study, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", None)
    names = [
        "debiased.csv",
        "explanations.jsonl",
        "judgements.csv",
        "report.json",
        "scores.csv",
        "top_words.csv",
    ]
    assert replay(study).files == dict.fromkeys(names, "matches")
    original = (study / "scores.csv").read_bytes()
    (study / "scores.csv").write_bytes(original.replace(b"Caf", b"Bar"))
    (study / "debiased.csv").unlink()
    result = cli("audit", "replay", study, "--out", "rebuilt")
    assert result.exit_code == 1 and "scores.csv differs, first at line 7" in result.stdout
    assert "debiased.csv is missing" in result.stdout and Path("rebuilt/scores.csv").read_bytes() == original
    assert cli("audit", "replay", study, "--out", study).exit_code == 2


@pytest.mark.parametrize(
    "options",
    [
        {"panel": comparers(PLANTED.truth, 0.1, 0.1), "tuples_per_item": 3},
        {"panel": comparers(PLANTED.truth, 1.2, 1.2, 1.2)},
        {"panel": comparers(PLANTED.truth, 1, 1, 1), "protocol": "umad"},
        {"panel": comparers(PLANTED.truth, 0.5), "max_calls": 25},
        {"panel": readers(PLANTED.truth, 0.3, 0.6)},
        {
            "panel": Panel([*readers(PLANTED.truth, 0.3).referees, *comparers(PLANTED.truth, 1).referees]),
            "protocol": "direct",
        },
    ],
    ids=["adaptive", "second votes", "discards", "budget", "readers", "direct"],
)
async def test_every_kind_of_annotation_replays(tmp_path, options):
    for seed in (0, 1, 0):
        await annotate(PLANTED.texts, "political", out=tmp_path, seed=seed, progress=False, **options)
        found = replay(tmp_path)
        assert found.ok and len(found.files) == 3, found


async def test_an_interrupted_annotation_replays(tmp_path):
    panel = comparers(PLANTED.truth, 0.5, latency=0.01, concurrency=2)
    task = asyncio.create_task(annotate(PLANTED.texts, "political", panel=panel, out=tmp_path))
    while calls(panel) < 15:
        await asyncio.sleep(0.002)
    task.cancel()
    await asyncio.wait([task])
    assert replay(tmp_path).files["scores.csv"] == "matches"


async def test_a_users_protocol_is_not_imported(tmp_path, monkeypatch):
    (tmp_path / "unlisted.py").write_text(
        "async def first(talk, lineup, panel):\n return [await talk.ask(panel.referees[0], lineup)]"
    )
    monkeypatch.syspath_prepend(tmp_path)
    await annotate(
        PLANTED.texts,
        "race",
        panel=comparers(PLANTED.truth, 1),
        protocol="unlisted:first",
        out=tmp_path / "run",
    )
    del sys.modules["unlisted"]
    assert replay(tmp_path / "run").ok and "unlisted" not in sys.modules


def test_edited_votes_show_in_the_judgements_and_the_digest(study):
    with closing(sqlite3.connect(study / "transcript.sqlite")) as db, db:
        db.execute("""UPDATE events SET body = json_set(body, '$.result.counted', json('[["ada", 0, 1]]'))
            WHERE kind = 'outcome' AND stage = 'compare' AND seq % 2""")
    found = replay(study)
    assert "differs" in found.files["judgements.csv"]
    assert not found.verification.ok


def test_the_methods_text_comes_as_json_too(cli, study):
    parts = json.loads(cli("audit", "methods", study, "--json").stdout)
    assert parts["paragraph"].startswith("We scored")
    assert parts["appendix"].startswith("## Appendix")
