"""Samples drawn where the panel is unsure, the alternative annotator test, and tools' files of labels."""

import json
import shutil
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.stats import ttest_1samp

from evenhand import UsageError, annotate_sync, validate
from evenhand.analysis import agreement
from evenhand.analysis.validation import export_for_coding
from evenhand.analysis.validation.draws import Draw, chances_of_label, draw, probabilities_for
from evenhand.analysis.validation.gold import read_gold
from evenhand.analysis.validation.stand_in import can_stand_in
from evenhand.corpus import Corpus, read_table, write_table
from evenhand.testing import PlantedOrder, ScriptedModel
from evenhand.transcript import findings

PLANTED = PlantedOrder.normal(60, noise=0.3)
VOTES = {text: [int(value > bar) for bar in (-0.6, 0, 0.6)] for text, value in PLANTED.truth.items()}
CASES = Path(__file__).parents[3] / "shared" / "cases"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scored")
    annotate_sync(PLANTED.texts, "political", model=ScriptedModel(PLANTED), out=folder, progress=False)
    return folder


@pytest.fixture
def run(original, tmp_path):
    return Path(shutil.copytree(original, tmp_path / "run"))


def drawn(rng, count=2000, size=200):
    probabilities = probabilities_for(np.linspace(0, 1, count) ** 4, size)
    places = draw(probabilities, rng)
    return places, Draw(probabilities, np.isin(np.arange(count), places))


@pytest.mark.parametrize("size", [3, 9, 10])
def test_texts_are_drawn_as_often_as_their_probabilities_say(size):
    rng, probabilities = np.random.default_rng(0), probabilities_for(np.linspace(0, 0.5, 10) ** 2, size)
    samples = [draw(probabilities, rng) for _ in range(3000)]
    assert {len(set(sample)) for sample in samples} == {size}
    assert np.bincount(np.concatenate(samples)) / 3000 == pytest.approx(probabilities, abs=0.03)
    assert probabilities.min() >= size / 10 / 2 - 1e-9


def test_part_of_a_sample_has_smaller_probabilities():
    places, sample = drawn(np.random.default_rng(0))
    chances = chances_of_label([sample], np.isin(np.arange(2000), places[:50]))
    assert chances == pytest.approx(sample.probabilities / 4, abs=1e-6)


def test_joined_samples_miss_a_text_only_if_each_does():
    rng = np.random.default_rng(0)
    (_, first), (_, second), (_, unused) = (drawn(rng) for _ in range(3))
    both = chances_of_label([first, second, unused], first.is_drawn | second.is_drawn)
    assert both == pytest.approx(1 - (1 - first.probabilities) * (1 - second.probabilities), abs=1e-4)
    simple = rng.permutation(2000) < 100
    mixed = chances_of_label([first], first.is_drawn | simple)
    assert mixed == pytest.approx(1 - (1 - first.probabilities) * 0.95, abs=0.01)
    assert chances_of_label([unused], simple) is None


def test_weights_undo_the_draw():
    rng, chances = np.random.default_rng(0), np.linspace(0, 1, 4000)
    labels, f1 = 1.0 * (rng.random(4000) < chances), partial(agreement.f1, cut=0.5)
    probabilities = probabilities_for(np.where(abs(chances - 0.5) < 0.15, 0.5, 0), 1000)
    [truth] = f1(agreement.Sample.of(chances, labels[:, None]), np.ones((1, 4000)))
    at = draw(probabilities, rng)
    sample = agreement.Sample.of(chances[at], labels[at, None])
    weighted = agreement.estimate(f1, sample, (0, 1), 1 / probabilities[at])
    assert weighted.low < truth < weighted.high
    assert agreement.estimate(f1, sample, (0, 1)).high < truth


def test_the_probabilities_outlive_a_coders_editing(run, cli, rows):
    assert cli("validate", run, "--sample", 30, "--unsure", "--out", "blind.csv").exit_code == 0
    assert list(rows("blind.csv")[0]) == ["text", "coder_1", "coder_2"]
    texts = sorted(row["text"] for row in rows("blind.csv"))
    write_table("coded.csv", ["label", "text"], ([VOTES[text][1], text] for text in texts))
    assert "weighted by the inverse" in cli("validate", run, "--gold", "coded.csv").stdout
    sample, validation = findings.recorded(run)
    labels = validation.inputs["labels"]
    expected = np.array(sample.inputs["probabilities"])[labels["items"]]
    assert labels["probabilities"] == pytest.approx(expected, abs=1e-4)
    assert np.ptp(expected) > 0.1
    assert "where the panel was unsure" in cli("audit", "methods", run).stdout
    assert cli("audit", "verify", run).exit_code == 0


def test_tasks_for_label_studio(run, cli, rows):
    said = cli("validate", run, "--sample", 5, "--out", "tasks.json").stdout
    flat = rows(export_for_coding(run, sample=5))
    assert json.loads(Path("tasks.json").read_text()) == [{"data": {"text": row["text"]}} for row in flat]
    assert ElementTree.fromstring(said[said.index("<View>") :]).find("Text").get("value") == "$text"


def noisy(truth, rate, rng):
    return 1.0 * (truth ^ (rng.random(len(truth)) < rate))


@pytest.mark.parametrize(("error", "passes"), [(0.1, True), (0.4, False)])
def test_the_alternative_annotator_test_follows_its_definition(error, passes):
    rng = np.random.default_rng(0)
    truth = rng.random(150) < 0.5
    panel, coders = noisy(truth, error, rng), {name: noisy(truth, 0.15, rng) for name in "abcd"}
    coders["a"][:40] = np.nan
    found = can_stand_in(panel, coders, np.ones(150), "yes/no")
    for contest in found.contests:
        own, leads = coders[contest.coder], []
        for at in np.flatnonzero(~np.isnan(own)):
            others = [labels[at] for name, labels in coders.items() if name != contest.coder]
            theirs, ours = others.count(own[at]), others.count(panel[at])
            leads.append(int(theirs >= ours) - int(ours >= theirs))
        assert contest.p_value == pytest.approx(ttest_1samp(leads, 0.1, alternative="less").pvalue)
    assert found.passes == passes


def test_ratings_are_compared_as_ranks_and_few_texts_are_provisional():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=25)
    coders = {name: np.round(3 + truth + rng.normal(size=25)) for name in "abc"}
    found = can_stand_in(truth / 100, coders, np.ones(25), "ratings")
    assert found.advantage_probability > 0.5
    assert "provisional" in found.methods
    assert not can_stand_in(-truth, coders, np.ones(25), "ratings").passes


def test_classes_have_no_order():
    same, far, near = (np.full(40, place, float) for place in (0, 5, 1))
    found = can_stand_in(far, {"a": near, "b": same, "c": same}, np.ones(40), "classes")
    assert [contest.panel_advantage for contest in found.contests] == [1, 0, 0]


def test_every_shape_of_file_gives_the_flat_files_figures(run, cli):
    def result(vote):
        return [{"from_name": "verdict", "type": "choices", "value": {"choices": [["no", "yes"][vote]]}}]

    write_table("flat.csv", ["text", "coder_1", "coder_2", "coder_3"], ([t, *v] for t, v in VOTES.items()))
    write_table("packed.csv", ["text", "label"], ([t, ",".join(map(str, v))] for t, v in VOTES.items()))
    long = [
        [n, t, who, f"{n}{who}", v[who - 1]] for n, (t, v) in enumerate(VOTES.items()) for who in (3, 1, 2)
    ]
    write_table("long.csv", ["id", "text", "annotator", "annotation_id", "verdict"], long)
    tasks = [
        {
            "data": {"text": t},
            "annotations": [{"completed_by": n, "result": result(v[n - 1])} for n in (1, 2, 3)],
        }
        for t, v in VOTES.items()
    ]
    Path("export.json").write_text(json.dumps(tasks))
    flat = validate(run, "flat.csv")
    for name in ("packed.csv", "long.csv", "export.json"):
        found = validate(run, name)
        assert found.table.rows[0][:-1] == flat.table.rows[0][:-1]
        assert found.table.rows[0][-1] == pytest.approx(flat.table.rows[0][-1])
        assert found.stand_in == flat.stand_in
    assert str(flat).startswith(flat.stand_in.answer)
    assert flat.stand_in.answer in (run / "validation.json").read_text()
    assert "- Calderon, N." in cli("audit", "methods", run).stdout
    with pytest.raises(UsageError, match="--epsilon"):
        validate(run, "flat.csv", epsilon=2)


def test_an_archive_keeps_the_draw_and_hides_the_coders(run, cli, rows):
    texts = [row["text"] for row in rows(export_for_coding(run, sample=30, unsure=True))]
    coded = (
        [t, f"{who}@example.org", vote] for t in texts for who, vote in zip("xyz", VOTES[t], strict=True)
    )
    write_table("coded.csv", ["text", "annotator", "label"], coded)
    assert "x@example.org" in validate(run, "coded.csv").stand_in.contests[0].coder
    assert cli("audit", "publish", run, "--out", "archive").exit_code == 0
    [record] = Path("archive").rglob(findings.FILE_NAME)
    assert [each.kind for each in findings.recorded(record.parent)] == ["sample", "validate"]
    assert b"example.org" not in record.read_bytes()


@pytest.mark.skipif(not CASES.exists(), reason="../shared/cases is absent")
@pytest.mark.parametrize(
    ("name", "columns", "coders"),
    [("labelling_export.json", [], "12"), ("packed_coders.json", ["annotations"], "ABC")],
)
def test_the_shared_cases(name, columns, coders, tmp_path):
    gold = read_gold(
        read_table(CASES / name), Corpus.load(CASES / name), columns, None, None, folder=tmp_path
    )
    assert gold.labels.shape == (8, len(coders))
    assert gold.labels[:2].tolist() == [[0] * len(coders), [1] * len(coders)]
    assert list(gold.by_coder) == [f"coder_{coder}" for coder in coders]
