import json
import re
import shutil
from random import Random

import pytest

from evenhand import Audit, UsageError, annotate_sync, compare, export_for_coding, validate, write_report
from evenhand.corpus import write_table
from evenhand.testing import PlantedOrder, ScriptedModel
from evenhand.workflows.annotation.reviews import Review, add_review
from evenhand.workflows.annotation.study import Study

TRUTH = {f"Sentence {n}.": Random(n // 2).gauss() for n in range(400)}
"""The same in both outlets, which have the even and the odd sentences."""
OUTLETS = ["<b>Post", "Times"]


@pytest.fixture(scope="module")
def leaning_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leaning")
    rows = [[text, OUTLETS[n % 2], n // 8, n % 3] for n, text in enumerate(TRUTH)]
    rows[1][1], rows[3][1], rows[5][1] = " TIMES", "", "Herald"
    write_table(folder / "in.csv", ["text", "outlet", "article", "third"], rows)
    seen = {text: bias + 0.8 * (n % 2 == 0) for n, (text, bias) in enumerate(TRUTH.items())}
    model = ScriptedModel(PlantedOrder(seen, noise=0.2))
    annotate_sync(folder / "in.csv", "political", model=model, expected_share=0.5, out=folder / "run")
    return folder / "run"


@pytest.fixture
def run(leaning_run, tmp_path):
    return shutil.copytree(leaning_run, tmp_path / "run")


def label(run, texts, value=lambda bias: bias > 0):
    write_table(run / "gold.csv", ["text", "coder_1"], ([text, value(TRUTH[text])] for text in texts))
    return run / "gold.csv"


@pytest.fixture
def gold(run, rows):
    return label(run, [row["text"] for row in rows(export_for_coding(run, sample=120))])


def test_labels_remove_a_gap_that_the_panel_made(cli, run, gold):
    found = json.loads(cli("compare", run, "--by", "outlet", "--gold", gold, "--json").stdout)
    [gap] = found["differences"]
    assert [group["group"] for group in found["groups"]] == OUTLETS
    assert gap["panel"]["low"] > 0
    assert gap["low"] < 0 < gap["high"]
    assert gap["high"] - gap["low"] < gap["labels"]["high"] - gap["labels"]["low"]
    assert "Warning" not in " ".join(found["notes"])


def test_without_gold_it_says_what_is_left_out(run):
    said = str(compare(run, "outlet"))
    assert "leave out the panel's own error" in said
    assert "no value of outlet are left out: 1" in said
    assert "independent texts are left out: 'Herald'" in said


def test_edited_scores_are_not_believed(run):
    before = compare(run, "outlet").to_json()
    (run / "scores.csv").write_text((run / "scores.csv").read_text("utf-8").replace("-0.", "0."), "utf-8")
    assert compare(run, "outlet").to_json() == before


def test_many_differences_get_wider_intervals(run):
    found = compare(run, "third").to_json()
    (first, second, _), gap = found["groups"], found["differences"][0]
    unadjusted = ((first["high"] - first["low"]) ** 2 + (second["high"] - second["low"]) ** 2) ** 0.5
    assert (gap["high"] - gap["low"]) / unadjusted == pytest.approx(2.39 / 1.96, abs=0.03)


def test_ratings_are_corrected_on_their_own_scale(run):
    found = compare(run, "outlet", gold=label(run, list(TRUTH)[::3], lambda bias: 50 + bias)).to_json()
    assert found["measure"] == "People's mean rating"
    assert found["groups"][0]["estimate"] == pytest.approx(50, abs=0.3)


def test_a_group_with_few_labels_is_not_corrected(run):
    found = compare(run, "outlet", gold=label(run, [*list(TRUTH)[::4], "Sentence 7."])).to_json()
    assert found["groups"][1]["estimate"] is None
    assert found["differences"][0]["estimate"] is None


def test_hand_picked_labels_give_no_estimate(run):
    found = compare(run, "outlet", gold=label(run, sorted(TRUTH, key=TRUTH.get)[150:250]))
    assert "hand-picked" in str(found)
    assert found.to_json()["differences"][0]["estimate"] is None


def test_a_sample_may_take_more_from_one_group(run):
    texts = [*list(TRUTH)[::2], *Random(0).sample(list(TRUTH)[7::2], 20)]
    assert compare(run, "outlet", gold=label(run, texts)).to_json()["differences"][0]["estimate"] is not None


def test_labels_from_the_review_queue_give_no_estimate(run):
    texts = list(TRUTH)[:60]
    with Audit(run) as audit:
        study = Study.published(audit.transcript)[0]
    for start in range(0, 60, 4):
        add_review(run, study, Review("reviewer", str(start), texts[start : start + 4], 0, 1))
    found = compare(run, "outlet", gold=label(run, texts))
    assert "review queue" in str(found)
    assert found.to_json()["differences"][0]["estimate"] is None


def test_the_labels_that_a_width_needs_give_about_that_width(cli, run, rows):
    said = cli("validate", run, "--by", "outlet", "--width", 0.3).stdout
    gold = label(run, [row["text"] for row in rows(run / "to_code.csv")])
    found = compare(run, "outlet", gold=gold, width=0.22)
    needed = int(re.search(r"need about (\d+)", str(found))[1])
    more = label(run, Random(0).sample(list(TRUTH), needed))
    wide, narrow = (
        found.to_json()["differences"][0],
        compare(run, "outlet", gold=more).to_json()["differences"][0],
    )
    assert "at most 172 labels" in said
    assert wide["labels"]["high"] - wide["labels"]["low"] == pytest.approx(0.3, abs=0.02)
    assert narrow["high"] - narrow["low"] == pytest.approx(0.22, abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "paper"}, "its columns are"),
        ({"by": "text"}, "over 50 values"),
        ({"by": "outlet", "group_column": "outlet"}, "one cluster"),
        ({"by": "outlet", "gold": "reviews.sqlite"}, "not a random sample"),
        ({"by": "outlet", "width": 0}, "--width above 0"),
    ],
)
def test_mistakes_name_the_fix(run, options, message):
    with pytest.raises(UsageError, match=message):
        compare(run, **options)


def test_validate_shows_the_lean(run, gold):
    said = str(validate(run, gold, by="outlet"))
    assert "finds more than people do in '<b>Post'" in said
    assert "finds less than people do in 'Times'" in said


def test_the_methods_and_the_report_include_what_was_run(run, gold):
    comparison = compare(run, "outlet", gold=gold, group_column="article")
    with Audit(run) as audit:
        methods = audit.methods()
    report = write_report(run).read_text()
    assert "clustered by article" in methods
    assert "PPI++" in methods
    assert "Share biased, by outlet" in report
    assert "<b>Post" not in report + comparison.files[-1].read_text()
    assert len(comparison.to_pandas()) == 2 * 4
