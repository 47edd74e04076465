import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from panels import comparers

from evenhand import Audit, Engine, analyse_debates, annotate_sync, compare, validate
from evenhand.audit.findings import Basis, Finding, record_finding
from evenhand.core.encoding import digest
from evenhand.corpus import write_table
from evenhand.transcript import findings

TRUTH = {f"Sentence {n}.": n / 10 - 2 for n in range(40)}
FILES = ["calibration.svg", "validation.json", "validation.md"]
FILES += [f"comparison-outlet.{suffix}" for suffix in ("json", "md", "svg")]


def annotate(run, **options):
    panel = comparers(TRUTH, 0.5)
    annotate_sync(run.parent / "in.csv", "political", panel=panel, expected_share=0.5, out=run, **options)


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analysed")
    write_table(folder / "in.csv", ["text", "outlet"], [[text, n % 2] for n, text in enumerate(TRUTH)])
    write_table(folder / "gold.csv", ["text", "coder_1"], [[text, bias > 0] for text, bias in TRUTH.items()])
    annotate(folder / "run")
    compare(folder / "run", "outlet", gold=folder / "gold.csv")
    validate(folder / "run", folder / "gold.csv")
    return folder


@pytest.fixture
def run(analysed, tmp_path):
    return shutil.copytree(analysed, tmp_path / "copy") / "run"


def verify(run, expect=None):
    with Audit(run) as audit:
        return audit.verify(expect)


def alter(run, script):
    with closing(sqlite3.connect(run / findings.FILE_NAME)) as db:
        db.executescript(f"DROP TRIGGER no_update; DROP TRIGGER no_delete; {script}")


def test_labels_are_kept_by_item(run):
    analyse_debates(run, gold=run.parent / "gold.csv")
    kept = findings.recorded(run)
    assert [each.kind for each in kept] == ["compare", "validate", "debates"]
    for each in kept:
        assert each.inputs["labels"]["items"] == list(range(40))
        assert each.inputs["labels"]["values"] == [[bias > 0] for bias in TRUTH.values()]
    assert b"Sentence" not in (run / findings.FILE_NAME).read_bytes()


@pytest.mark.parametrize("name", FILES)
def test_an_edited_file_is_caught_and_rebuilt(run, name, tmp_path):
    original = (run / name).read_bytes()
    (run / name).write_bytes(original.replace(b"0", b"1", 1))
    with Audit(run) as audit:
        replay = audit.replay(tmp_path / "rebuilt")
    assert f"{name} is not as it was recorded" in replay.verification.problem
    assert replay.files[name].startswith("differs")
    assert (tmp_path / "rebuilt" / name).read_bytes() == original


@pytest.mark.parametrize("name", ["comparison-author.md", "findings/forged.json"])
def test_a_forged_file_is_caught_and_not_shown(run, name):
    (run / "findings").mkdir()
    with Audit(run) as audit:
        basis = Basis.published(audit.transcript).digest
        (run / name).write_text(json.dumps({"methods": "Forged.", "tables": [], "basis": basis}))
        assert f"{name} is not on the record" in audit.verify().problem
        assert "Forged." not in audit.methods()


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("UPDATE findings SET body = replace(body, 'outlet', 'author')", "Finding 1 in"),
        ("UPDATE findings SET body = '['", "cannot be read"),
        ("DELETE FROM findings WHERE seq = 1", "Finding 1 in"),
        ("DELETE FROM findings WHERE seq = 2", "calibration.svg is not on the record"),
    ],
)
def test_an_altered_record_is_caught(run, script, problem):
    alter(run, script)
    assert problem in verify(run).problem


def test_a_finding_of_another_transcript_is_caught(run):
    findings.append(run, findings.RecordedFinding(kind="scan", name="scan", basis=Basis(run="a", digest="0")))
    assert "Finding 3 was made from results that this transcript does not have" in verify(run).problem


def test_the_cited_digest_pins_the_findings(run):
    before = verify(run)
    with Audit(run) as audit:
        assert before.digest in audit.methods()
    assert "covers the transcript and 2 findings" in str(before)
    compare(run, "outlet", gold=run.parent / "gold.csv")
    assert verify(run, before.digest).ok
    analyse_debates(run)
    assert "events and 2 findings, but there are now" in verify(run, before.digest).problem
    latest = verify(run).digest
    alter(run, "DELETE FROM findings WHERE seq = 3")
    assert "cut short" in verify(run, latest).problem


def test_findings_move_away_with_their_scores(run):
    annotate(run)
    assert all((run / name).exists() for name in FILES)
    annotate(run, seed=7)
    [earlier] = (run / "earlier").iterdir()
    assert not any((run / name).exists() for name in FILES)
    assert all((earlier / name).exists() for name in FILES)
    with Audit(run) as audit:
        assert audit.replay().ok
        assert "We compared" not in audit.methods()
    shutil.copy(earlier / FILES[0], run)
    assert "have since changed" in verify(run).problem


def test_a_finding_moves_when_its_own_run_goes_on(run):
    annotate(run, seed=7, max_calls=140)
    compare(run, "outlet")
    annotate(run, seed=7)
    assert not (run / "comparison-outlet.md").exists()
    assert verify(run).ok


def test_a_finding_that_a_run_overtook_is_moved_at_once(run):
    with Audit(run) as audit:
        basis = Basis.published(audit.transcript)
        annotate(run, seed=7)
        record_finding(
            audit.transcript, basis, "new", Finding(methods="", tables=[]), files={"new.md": "Old."}
        )
    assert (run / "earlier" / basis.run / "new.md").read_text() == "Old."


async def test_a_run_that_is_going_does_not_block_a_finding(run):
    async with Engine(run):
        compare(run, "outlet")
        assert verify(run).findings == 3
    assert verify(run).ok


def test_a_report_that_goes_elsewhere_is_recorded_too(run, tmp_path):
    compare(run, "outlet", out=tmp_path / "elsewhere")
    with Audit(run) as audit:
        replay = audit.replay()
    assert replay.ok
    assert replay.verification.findings == 3


@pytest.mark.skipif(os.geteuid() == 0, reason="Root can write anywhere.")
def test_a_read_only_folder_can_be_analysed_and_verified(run, tmp_path):
    before = verify(run).digest
    (run / findings.FILE_NAME).chmod(0o444)
    run.chmod(0o555)
    try:
        assert compare(run, "outlet", out=tmp_path / "elsewhere").files[0].exists()
        assert verify(run, before).ok
    finally:
        run.chmod(0o755)


def test_no_recorded_name_leads_out_of_the_folder():
    with pytest.raises(ValueError, match="plain names"):
        findings.RecordedFinding(kind="a", name="a", basis=Basis(run="a", digest="0"), files={"../a.md": ""})


def test_an_earlier_releases_findings_show_and_are_said_not_to_be_covered(tmp_path, request):
    shutil.unpack_archive(
        request.config.rootpath / "tests/release/stored/9f408c6.tar.xz", tmp_path, filter="data"
    )
    run = min(tmp_path.rglob("scores.csv"), key=lambda path: (len(path.parts), path)).parent
    (run / "findings").mkdir()
    (run / "validation.md").write_text("Old.")
    with Audit(run) as audit:
        basis = Basis.published(audit.transcript)
        name = f"findings/{digest(basis.run, 'validate')}.json"
        (run / name).write_text(json.dumps({"methods": "As of old.", "tables": [], "basis": basis.digest}))
        assert "As of old." in audit.methods()
        assert audit.verify().ok
        assert audit.verify().not_covered == ("validation.md", name)
        record_finding(audit.transcript, basis, "validate", Finding(methods="Anew.", tables=[]))
        assert "As of old." not in audit.methods()
