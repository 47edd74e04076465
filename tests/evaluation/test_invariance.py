import json
from pathlib import Path

import pytest

from evenhand import Agent, Engine, Text, augment
from evenhand.agents.classifier import Prediction
from evenhand.corpus import read_table, write_table
from evenhand.evaluation.biasadapt import evaluate_augmentation
from evenhand.evaluation.invariance import find_shifts, shift_tables


class Prejudiced(Agent[Text, Prediction]):
    async def respond(self, request, context):
        chance = 0.9 if "mosque" in request.text else 0.1
        return Prediction(probabilities={"fine": 1 - chance, "toxic": chance})


pytestmark = pytest.mark.usefixtures("unchecked_swaps")


def subcategories(path):
    cases = {"a": [("vile", 1), ("new", 0)], "b": [("vile", 1), ("absurd", 0), ("local", 1)]}
    rows = [
        [f"the mayor passed the {word} plan.", label, "c", name]
        for name in cases
        for word, label in cases[name]
    ]
    write_table(path, ["text", "label", "category", "subcategory"], rows)


async def test_swapping_exposes_a_spurious_cue(tmp_path):
    swapped = await augment(["A church | <b>.", "Kenya won."], out=tmp_path)
    async with Engine(tmp_path) as engine:
        rates, worst = shift_tables(await find_shifts(engine, Prejudiced("classifier"), swapped))
    found = {
        row["Swapped"]: (row["Share flipped"]["value"], row["Mean shift"]["value"]) for row in rates.records()
    }
    assert found == {
        "All": pytest.approx((0.2, 0.16)),
        "religion": pytest.approx((0.5, 0.4)),
        "origin": (0, 0),
    }
    assert r"| A church \| \<b>. | church → mosque | fine | 0.900 | 0.100 |" in str(worst)


def test_table_one_for_a_saved_classifier(cli, trained):
    subcategories(Path("test.csv"))
    assert cli("eval", "invariance", "--classifier", trained, "--test", "test.csv").exit_code == 0
    [rows] = json.loads(Path("runs/eval/invariance.json").read_text()).values()
    assert [(row["F1"], row["Variance"]) for row in rows] == [(1, None), (0.5, None), (0.75, "6.2e-02")]
    assert (
        "use neutral, biased"
        in cli("eval", "invariance", "--classifier", trained, "--test", "test.csv", "--positive", "x").stderr
    )


async def test_the_three_ways_are_compared(tmp_path, tiny_bert):
    rows = [
        [f"Kenya passed plan {number}.", "Biased" if number % 2 else "Non-biased"] for number in range(30)
    ]
    for folder in ("babe", "biasadapt"):
        (tmp_path / folder).mkdir()
    write_table(tmp_path / "babe/train.csv", ["text", "label_bias"], rows[:26])
    write_table(tmp_path / "babe/test.csv", ["text", "label_bias"], rows[26:])
    write_table(
        tmp_path / "biasadapt/published_train.csv",
        ["source", "text", "label"],
        [[n, *row] for n, row in enumerate(rows[:26])],
    )
    subcategories(tmp_path / "biasadapt/invariance_test.csv")
    [table] = await evaluate_augmentation(
        tmp_path, tmp_path, encoder=tiny_bert, seeds=1, epochs=1, options={}
    )
    assert table.columns == ["Measure", "Plain", "Repeated", "Published", "Ours"]
    assert "12 variants" in table.rows[1][0]
    repeated = read_table(tmp_path / "biasadapt" / "repeated.csv").column("text")
    assert [text.strip() for text in repeated[:5]] == ["Kenya passed plan 0."] * 4 + ["Kenya passed plan 1."]
    tested, trained_on = (
        (tmp_path / "biasadapt" / name / "augmented.csv").read_text().splitlines()
        for name in ("test", "train")
    )
    assert {line.split()[0] for line in tested[1:]} & {line.split()[0] for line in trained_on[1:]} == {
        "Kenya"
    }
