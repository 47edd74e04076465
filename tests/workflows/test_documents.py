"""HTML and wrapped prose through each workflow, and back to the original."""

import re
import textwrap

import pytest
from rewriters import WordList, checker, strike_out

from evenhand import (
    Audit,
    ComparingReferee,
    Panel,
    UsageError,
    annotate_sync,
    augment_sync,
    debias_sync,
    explain_sync,
    export_design,
    publish,
    validate,
)
from evenhand.corpus import write_table
from evenhand.testing import PlantedOrder, ScriptedModel
from evenhand.web.evidence import gather_evidence
from evenhand.web.snapshots import Snapshot

SEEN = [f"Zoë & I call plan {n} a w{n}x waste of money." for n in range(12)]
CELLS = [
    f"<p>Zo&euml; &amp; I <b>call</b> plan {n} a <a href='/x'>w{n}x</a> waste <i>of</i> money.</p>"
    for n in range(12)
]
QUIET = {"progress": False}


def annotate(source, out, texts=SEEN, **options):
    model = ScriptedModel(PlantedOrder({text: place for place, text in enumerate(texts)}))
    panel = Panel([ComparingReferee("ada", model)])
    options = options or {"expected_share": 0.5}
    return annotate_sync(source, "political", panel=panel, out=out, **QUIET, **options), model


@pytest.fixture
def source(tmp_path):
    write_table(tmp_path / "in.csv", ["text", "label"], [[cell, int(n >= 6)] for n, cell in enumerate(CELLS)])
    return tmp_path / "in.csv"


def test_referees_see_no_markup_and_the_scores_keep_it(source, tmp_path, rows):
    _, model = annotate(source, tmp_path / "run")
    scores = rows(tmp_path / "run/scores.csv")
    assert not any("href" in str(call.messages) for call in model.calls)
    assert [row["text"] for row in scores] == SEEN
    assert [row["text_html"] for row in scores] == CELLS


def test_as_is_shows_referees_the_markup(source, tmp_path):
    annotation, _ = annotate(source, tmp_path / "run", CELLS, as_is=True, expected_share=0.5)
    assert [score.text for score in annotation.scores] == CELLS


@pytest.mark.parametrize("split", [None, "sentences"])
def test_labels_of_the_original_cells_find_their_texts(source, tmp_path, split):
    annotation, _ = annotate(source, tmp_path / "run", split=split, examples=source)
    assert annotation.scores[0].is_biased is False
    assert annotation.scores[-1].is_biased is True
    assert validate(tmp_path / "run", source).left_out == 0


def test_tuples_may_hold_the_original_cells(source, tmp_path, rows):
    write_table(
        tmp_path / "tuples.csv", ["Item1", "Item2", "Item3", "Item4"], [CELLS[n : n + 4] for n in range(9)]
    )
    annotate(source, tmp_path / "run", tuples=tmp_path / "tuples.csv", expected_share=0.5)
    assert len(rows(tmp_path / "run/judgements.csv")) == 9


def test_a_design_shows_people_no_markup(source, tmp_path, rows):
    design = export_design(source, tmp_path / "tuples.csv", texts=True)
    assert {text for row in rows(design) for text in row.values()} == set(SEEN)


def test_offsets_point_into_each_file_and_a_replay_writes_the_same(tmp_path, rows):
    files = {
        "a.html": "<html>\r\n<script>x = 'No. Not this.'</script>\r\n" + "\r\n".join(CELLS[:6]),
        "b.txt": "\r\n\r\n  " + textwrap.fill(" ".join(SEEN[6:]), 60).replace("\n", "\r\n"),
    }
    (folder := tmp_path / "articles").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content.encode())
    annotate(folder, out := tmp_path / "run", split="sentences", expected_share=0.5)
    scores = rows(out / "scores.csv")
    cut = [files[row["file"]][int(row["start"]) : int(row["end"])] for row in scores]
    assert [row["text"] for row in scores] == SEEN
    assert cut[:6] == [cell[3:-4] for cell in CELLS[:6]]
    assert [" ".join(each.split()) for each in cut[6:]] == SEEN[6:]
    assert [(row["file"], row["sentences"]) for row in rows(out / "documents.csv")] == [
        ("a.html", "6"),
        ("b.txt", "6"),
    ]
    with Audit(out) as audit:
        audit.replay(tmp_path / "again")
    assert (tmp_path / "again/scores.csv").read_bytes() == (out / "scores.csv").read_bytes()


def test_a_wrapped_file_is_refused_before_a_folder_is_made_and_read_once_split(tmp_path):
    (tmp_path / "a.txt").write_text(textwrap.fill(" ".join(SEEN), 64))
    with pytest.raises(UsageError, match="--split sentences"):
        annotate(tmp_path / "a.txt", tmp_path / "run")
    assert not (tmp_path / "run").exists()
    annotation, _ = annotate(tmp_path / "a.txt", tmp_path / "run", split="sentences", expected_share=0.5)
    assert [score.text for score in annotation.scores] == SEEN


@pytest.mark.parametrize(("split", "kept"), [(None, []), (None, ["text_html"]), ("sentences", [])])
def test_a_cell_is_withheld_with_its_html(source, tmp_path, split, kept):
    annotate(source, tmp_path / "run", split=split, expected_share=0.5)
    archive = publish(tmp_path / "run", tmp_path / "archive", withhold=CELLS[3:4], keep_columns=kept)
    contents = b"".join(path.read_bytes() for path in archive.folder.rglob("*") if path.is_file())
    assert b"w3x" not in contents
    assert b"w4x" in contents


def test_a_withheld_sentence_takes_with_it_the_html_that_was_rewritten(tmp_path):
    pages = ["".join(CELLS[start : start + 3]) for start in range(0, 12, 3)]
    annotate(pages, out := tmp_path / "run", split="sentences", expected_share=0.5)
    rewriting = {"model": ScriptedModel(strike_out), "checker": checker()}
    debias_sync(pages, "political", WordList("explainer"), out=out, **rewriting, **QUIET)
    archive = publish(out, tmp_path / "archive", withhold=SEEN[4:5])
    contents = b"".join(path.read_bytes() for path in archive.folder.rglob("*") if path.is_file())
    assert b"w4x" not in contents
    assert b"w7x" in contents


def test_the_viewer_finds_the_rewrite_of_a_text_that_was_html(source, tmp_path):
    annotate(source, out := tmp_path / "run")
    rewriting = {"model": ScriptedModel(strike_out), "checker": checker()}
    debias_sync(source, "political", WordList("explainer"), out=out, **rewriting, **QUIET)
    with Audit(out) as audit:
        evidence = gather_evidence(audit, Snapshot.take(audit, None), SEEN[0])
    assert evidence.rewrite.result["text"] == CELLS[0]


def test_an_explanation_is_of_the_words_that_a_reader_sees(tmp_path):
    explained = explain_sync(["<p>A <b>vile</b> plan.</p>"], WordList("explainer"), out=tmp_path, **QUIET)
    [(text, explanation)] = explained.rows
    assert [text[word.start : word.end] for word in explanation.words] == ["A", "vile", "plan"]


@pytest.mark.parametrize("rewriting", ["checked", "single"])
def test_a_rewrite_keeps_all_markup(tmp_path, rewriting):
    page = '<script>say("a vile x")</script>'
    page += '<p class="a vile b">A vile <b>new</b> plan</p><p>It passed &amp; won.</p>'
    model, seats = ScriptedModel(strike_out), {"checker": checker()} if rewriting == "checked" else {}
    done = debias_sync(
        [page],
        "political",
        WordList("explainer"),
        model=model,
        rewriting=rewriting,
        out=tmp_path,
        **seats,
        **QUIET,
    )
    assert done.rows[0].debiased_text == page.replace("A vile", "A")
    assert not any("script" in call.messages[-1]["content"] for call in model.calls)


def test_swaps_keep_all_markup(tmp_path, unchecked_swaps):
    page = '<p title="Kenya"><!-- Kenya -->Tom &amp; I flew to <a href="/Kenya">Kenya</a>.</p>'
    variants = augment_sync([page], out=tmp_path, **QUIET).variants[page]
    assert len(variants) == 3
    assert {re.sub(r">[\w ]+</a>", ">Kenya</a>", variant.text) for variant in variants} == {page}


def test_words_with_a_tag_among_them_are_not_swapped(tmp_path, unchecked_swaps):
    done = augment_sync([text := "We flew to Ken<b>ya</b>."], out=tmp_path, **QUIET)
    assert done.variants[text] == []
    assert done.reasons == {"a tag stands inside the words": 1}
