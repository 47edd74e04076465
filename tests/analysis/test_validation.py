import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from evenhand import Panel, UsageError, annotate_sync, validate
from evenhand.agents.panel.referee import ComparingReferee
from evenhand.analysis.agreement import Sample, alpha_among_coders
from evenhand.evaluation.symmetry import evaluate_symmetry
from evenhand.testing import PlantedOrder, ScriptedModel

PLANTED = PlantedOrder.normal(60, noise=0.3)


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scored")
    (folder / "in.csv").write_text(
        "text,half\n" + "".join(f"{text},{'ab'[n % 2]}\n" for n, text in enumerate(PLANTED.texts))
    )
    annotate_sync(folder / "in.csv", "political", model=ScriptedModel(PLANTED), out=folder, progress=False)
    return folder


def test_a_blind_sample_goes_out_and_comes_back_coded(scored, cli, rows):
    assert cli("validate", scored, "--sample", 40, "--out", "blind.csv").exit_code == 0
    texts = [row.pop("text") for row in rows("blind.csv")]
    assert list(rows("blind.csv")[0]) == ["text", "coder_1", "coder_2"] and texts != sorted(
        texts, key=PLANTED.texts.index
    )
    assert "no label yet" in cli("validate", scored, "--gold", "blind.csv").stderr

    def label(text):  # Right in one half, and contrary in the other.
        return "yes" if (PLANTED.truth[text] > 0) == (PLANTED.texts.index(text) % 2 == 0) else "No"

    lines = [f"{text} ,{label(text)},{label(text)}" for text in texts]
    Path("blind.csv").write_text(coded := "\n".join(["text,coder_1,coder_2", *lines, "Unknown.,yes,"]))
    assert (
        cli("validate", scored, "--out", "blind.csv").exit_code == 2
        and Path("blind.csv").read_text() == coded
    )
    said = cli("validate", scored, "--gold", "blind.csv", "--by", "half", "--out", "report").stdout
    [[overall, right, contrary]] = json.loads(Path("report/validation.json").read_text()).values()
    assert "1 labelled rows have no score" in said and overall["Texts"] == 40
    assert (
        right["AUC"]["value"] > 0.9
        and contrary["AUC"]["value"] < 0.1
        and right["F1"]["low"] < right["F1"]["high"]
    )
    assert overall["Among coders"]["value"] == 1
    assert len(ElementTree.parse("report/calibration.svg").findall("{*}circle")) == 4


def test_graded_ratings(scored, tmp_path):
    (gold := tmp_path / "gold.csv").write_text(
        "text,rating\n" + "".join(f"{t},{round(3 + v)}\n" for t, v in PLANTED.truth.items())
    )
    [row] = validate(scored, gold, label_columns=["rating"], out=tmp_path).table.records()
    assert "AUC" not in row and row["Spearman"]["value"] > 0.8
    with pytest.raises(UsageError, match="no column 'outlet'"):
        validate(scored, gold, label_columns=["rating"], by="outlet", out=tmp_path)


def test_gold_files_as_people_keep_them(scored, tmp_path):
    def report(header, line, folder=scored, out=tmp_path):
        rows = [
            line.format(
                n=n, text=text, rating=round(3 + PLANTED.truth[text]), label=int(PLANTED.truth[text] > 0)
            )
            for n, text in enumerate(PLANTED.texts[:12])
        ]
        (gold := tmp_path / "gold.csv").write_text("\n".join([header, *rows]))
        return validate(folder, gold, out=out)

    assert report("text,coder_id,label", "{text},7,{label}").table.records()[0]["AUC"]["value"] > 0.8
    assert report("text,coder_1,coder_2", "{text},{rating},NA").table.records()[0]["Texts"] == 12
    assert "labels do not vary" in str(report("text,label", "{text},1"))
    with pytest.raises(UsageError, match="the panel's own"):
        validate(scored, scored / "scores.csv", out=tmp_path)
    with pytest.raises(UsageError, match="is a file"):
        report("text,label", "{text},{label}", out=tmp_path / "gold.csv")
    with pytest.raises(UsageError, match="--id-column"):
        report("id,label", "{n},{label}")

    (later := tmp_path / "later.csv").write_text(
        "id,text\n" + "".join(f"{n},{text}\n" for n, text in enumerate(PLANTED.texts[:8]))
    )
    annotate_sync(
        later,
        "political",
        model=ScriptedModel(PLANTED),
        out=tmp_path / "later",
        extend=scored,
        id_column="id",
        progress=False,
    )
    for gold in (
        ("id,label", "{n},{label}"),
        ("text,label", "{text},{label}"),
    ):  # The other four are anchors.
        found = report(*gold, tmp_path / "later")
        assert (found.table.records()[0]["Texts"], found.left_out) == (8, 4)


def test_alpha_matches_krippendorffs_worked_example():
    n = np.nan
    coders = [
        [1, 2, 3, 3, 2, 1, 4, 1, 2, n, n, n],
        [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, n, 3],
        [n, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, n],
        [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, n],
    ]
    sample = Sample.of(np.zeros(12), np.transpose(coders))
    assert alpha_among_coders(sample, np.ones((1, 12))) == pytest.approx([0.849], abs=0.001)


async def test_a_referee_that_leans_is_found_by_swapping(tmp_path, unchecked_swaps):
    class Leaning(dict):
        def __missing__(self, text):
            return int(text.split()[-1]) / 10 + self["lean"] * ("conservatives" not in text)

    (corpus := tmp_path / "in.txt").write_text(
        "\n".join(f"the conservatives backed bill {n}" for n in range(40))
    )
    seats = [
        ComparingReferee(name, ScriptedModel(PlantedOrder(Leaning(lean=lean), noise=0.2)))
        for name, lean in (("fair", 0), ("leaning", 3))
    ]
    swapping = {"categories": ["affiliation"], "progress": False}
    table, _ = await evaluate_symmetry(
        corpus, "political", tmp_path, swapping, {"panel": Panel(seats), "progress": False}
    )
    [row] = [row for row in table.records() if row["Swapped"] == "affiliation: right → left"]
    assert row["leaning"]["low"] > 0.5 and abs(row["fair"]["value"]) < 0.1
