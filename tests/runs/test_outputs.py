import json

import pytest
from panels import comparers
from rewriters import WordList, strike_out

from evenhand import (
    CallFailed,
    ComparingReferee,
    Debiaser,
    Layout,
    Transcript,
    UsageError,
    Vote,
    Workflow,
    annotate,
    annotate_sync,
    debias,
    write_report,
)
from evenhand.testing import ScriptedModel

TRUTH = {f"text {number}": number / 6 - 1 for number in range(12)}
LOADED = ["A vile plan.", "An absurd claim.", "A plain one."]


def score(folder, source=tuple(TRUTH), **options):
    return annotate(source, "political", out=folder, panel=comparers(TRUTH, 0.1), progress=False, **options)


def rewrite(folder, debiaser, **options):
    options |= {"rewriting": "single", "debiaser": debiaser, "progress": False}
    return debias(LOADED, "political", WordList("explainer"), out=folder, **options)


class Reworded(Debiaser):
    def prompt(self, brief):
        return "Please.\n" + super().prompt(brief)


class Original(Debiaser):
    pass


Original.__name__ = Reworded.__name__  # The same class to the record, before its prompt was edited.


def down(call):
    raise CallFailed("The endpoint is down.")


@pytest.mark.parametrize("format", ["jsonl", "xlsx"])
async def test_an_input_with_the_name_of_a_copy_is_refused(tmp_path, format):
    await score(tmp_path, format=format)
    source = tmp_path / f"scores.{format}"
    before = source.read_bytes()
    with pytest.raises(UsageError, match="would replace"):
        await score(tmp_path, source, format=format)
    assert source.read_bytes() == before


async def test_a_copy_that_is_read_as_the_input_is_never_moved(tmp_path):
    await score(tmp_path, format="jsonl")
    before = (tmp_path / "scores.jsonl").read_bytes()
    await score(tmp_path, tmp_path / "scores.jsonl", text_column="text")
    assert (tmp_path / "scores.jsonl").read_bytes() == before


async def test_notes_added_to_the_scores_are_kept_every_time(tmp_path, capsys):
    await score(tmp_path)
    ours = (tmp_path / "scores.csv").read_text()
    for note in ("first", "second"):
        (tmp_path / "scores.csv").write_text(ours + note)
        await score(tmp_path)
    assert (tmp_path / "scores.csv").read_text() == ours
    assert (tmp_path / "scores.kept.csv").read_text() == ours + "first"
    assert (tmp_path / "scores.kept1.csv").read_text() == ours + "second"
    assert "kept as scores.kept.csv" in capsys.readouterr().err


async def test_files_that_nobody_changed_are_replaced_without_a_word(tmp_path):
    await score(tmp_path, max_calls=8, format="xlsx")
    await score(tmp_path, format="xlsx")
    assert not list(tmp_path.glob("*kept*"))


async def test_a_strangers_file_with_the_name_of_a_copy_is_kept(tmp_path):
    (tmp_path / "scores.jsonl").write_text("mine")
    await score(tmp_path, format="jsonl")
    assert (tmp_path / "scores.kept.jsonl").read_text() == "mine"


async def test_a_copy_in_an_earlier_format_stays_only_while_it_is_true(tmp_path):
    await score(tmp_path, max_calls=8, format="jsonl")
    await score(tmp_path, format="parquet")
    await score(tmp_path)
    assert not (tmp_path / "scores.jsonl").exists()
    assert (tmp_path / "scores.parquet").exists()


async def test_a_run_that_is_set_aside_twice_loses_neither_edit(tmp_path):
    for note in ("first", "second"):
        run = (await score(tmp_path)).summary.run
        (tmp_path / "scores.csv").write_text(note)
        await score(tmp_path, seed=1)
    assert {path.read_text() for path in (tmp_path / "earlier" / run).glob("scores*")} == {"first", "second"}


async def test_failures_after_an_edited_prompt_do_not_replace_good_rows(tmp_path, capsys):
    await rewrite(tmp_path, Original("debiaser", ScriptedModel(strike_out)))
    good = (tmp_path / "debiased.csv").read_text()
    failed = await rewrite(tmp_path, Reworded("debiaser", ScriptedModel(down)))
    assert not failed.complete
    assert (tmp_path / "debiased.csv").read_text() == good
    assert "left as they were" in capsys.readouterr().err
    assert "Wrote" not in str(failed)
    assert f"Kept the earlier results in {tmp_path / 'debiased.csv'}" in str(failed)


async def test_good_rows_are_kept_when_only_some_of_the_new_ones_fail(tmp_path):
    def half(call):
        return down(call) if "vile plan" in call.messages[-1]["content"] else {"rewrite": "A claim."}

    await rewrite(tmp_path, Original("debiaser", ScriptedModel(strike_out)))
    good = (tmp_path / "debiased.csv").read_text()
    await rewrite(tmp_path, Reworded("debiaser", ScriptedModel(lambda call: json.dumps(half(call)))))
    assert (tmp_path / "debiased.kept.csv").read_text() == good
    assert "A claim." in (tmp_path / "debiased.csv").read_text()


def test_an_export_keeps_the_file_that_was_there_but_replaces_its_own(cli, tmp_path):
    annotate_sync(list(TRUTH), "political", out="run", panel=comparers(TRUTH, 0.1), progress=False)
    (tmp_path / "notes.txt").write_text("mine")
    cli("audit", "export", "run", "--out", "notes.txt")
    cli("audit", "export", "run", "--out", "notes.txt", "--format", "csv")
    assert [path.read_text() for path in tmp_path.glob("notes.kept*")] == ["mine"]
    assert (tmp_path / "notes.txt").read_text().startswith("number,")


async def test_an_edited_report_is_kept(tmp_path):
    await score(tmp_path)
    write_report(tmp_path).write_text("mine")
    write_report(tmp_path)
    assert (tmp_path / "report.kept.html").read_text() == "mine"


@pytest.mark.parametrize("out", ["results", "run/transcript.sqlite"])
def test_a_report_moves_neither_a_folder_nor_the_record(cli, tmp_path, out):
    annotate_sync(list(TRUTH), "political", out="run", panel=comparers(TRUTH, 0.1), progress=False)
    (tmp_path / "results").mkdir()
    with pytest.raises(UsageError, match="give --out"):
        write_report("run", out)
    assert not list(tmp_path.rglob("*kept*"))


async def test_a_persons_folder_of_drafts_is_left_alone(tmp_path):
    (tmp_path / ".draft").mkdir()
    (tmp_path / ".draft" / "paper.txt").write_text("mine")
    await score(tmp_path)
    assert (tmp_path / ".draft" / "paper.txt").read_text() == "mine"


async def test_a_deleted_report_is_written_again(tmp_path):
    await score(tmp_path)
    (tmp_path / "report.json").unlink()
    await score(tmp_path)
    assert (tmp_path / "report.json").exists()


async def test_a_deleted_copy_is_forgotten(tmp_path):
    for format in ("jsonl", "csv"):
        await score(tmp_path, format=format)
        (tmp_path / "scores.jsonl").unlink(missing_ok=True)
    with Transcript(tmp_path) as transcript:
        assert "scores.jsonl" not in transcript.outputs("annotate").files


async def test_failed_tuples_after_an_edited_prompt_do_not_replace_good_scores(tmp_path, monkeypatch):
    model = ScriptedModel(lambda call: down(call) if "Please." in str(call.messages) else vote)
    vote, prompt = Vote(reason="So.", most="A", least="B"), ComparingReferee.prompt
    options = {"out": tmp_path, "model": model, "expected_share": 0.5, "progress": False}
    await annotate(list(TRUTH), "political", **options)
    good = (tmp_path / "scores.csv").read_text()
    monkeypatch.setattr(ComparingReferee, "prompt", lambda self, lineup: "Please." + prompt(self, lineup))
    failed = await annotate(list(TRUTH), "political", **options)
    assert failed.summary.rows_scored == 0
    assert (tmp_path / "scores.csv").read_text() == good


async def test_an_own_layouts_sources_need_no_particular_name(tmp_path):
    def write(record, sources, folder):
        (folder / "count.txt").write_text(str(len(sources["done"])))

    class Count(Workflow):
        name, layout = "count", Layout("count", write, ["count.txt"])

        async def stages(self, run):
            return run.publish({"done": (await run.stage("count", protocol, run.corpus.texts)).seqs})

    async def protocol(talk, text):
        return down(text) if text in failing else text

    for failing in (LOADED[:2], LOADED[:1]):  # noqa: B007 - the protocol reads it
        await Count(LOADED, out=tmp_path, progress=False).run()
    assert (tmp_path / "count.txt").read_text() == "2"


async def test_an_unfinished_run_without_digests_can_be_copied_to_another_format(tmp_path, monkeypatch):
    model = ScriptedModel(lambda call: down(call) if "vile plan" in str(call.messages) else strike_out(call))
    await rewrite(tmp_path, Original("debiaser", model))
    monkeypatch.setattr(Transcript, "outputs", lambda *_: None)
    await rewrite(tmp_path, Original("debiaser", model), format="jsonl")
    assert (tmp_path / "debiased.jsonl").exists()


@pytest.mark.parametrize("format", ["jsonl", "xlsx", "parquet"])
async def test_a_copy_without_a_digest_is_moved_to_earlier(tmp_path, monkeypatch, format):
    await score(tmp_path, format=format)
    copied = (tmp_path / f"scores.{format}").read_bytes()
    monkeypatch.setattr(Transcript, "outputs", lambda *_: None)
    await score(tmp_path)
    [moved] = tmp_path.glob(f"earlier/*/scores.{format}")
    assert moved.read_bytes() == copied
    assert not list(tmp_path.glob("earlier/*/scores.csv"))
