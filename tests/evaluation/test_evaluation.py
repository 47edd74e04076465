import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import mannwhitneyu, spearmanr

from evenhand import LocalModel, Reply, Usage
from evenhand.analysis.metrics import auc, bootstrap, f1
from evenhand.corpus import write_table
from evenhand.evaluation import datasets
from evenhand.evaluation.panels import evaluate_panel, resample
from evenhand.scaling import design_tuples
from evenhand.scaling.ranks import spearman
from evenhand.testing.simulation import simulate_votes
from evenhand.workflows.scoring import write_judgements


def test_metrics_agree_with_scipy_on_ties():
    rng = np.random.default_rng(0)
    labels = rng.random(200) < 0.3
    scores, other = (labels + rng.normal(size=(2, 200))).round()
    pairs = labels.sum() * (~labels).sum()
    assert auc(labels, scores) == pytest.approx(
        mannwhitneyu(scores[labels], scores[~labels]).statistic / pairs
    )
    assert spearman(scores, other) == pytest.approx(spearmanr(scores, other).statistic)
    assert f1(np.array([1, 1, 0, 0]), np.array([1, 0, 1, 1])) == pytest.approx(0.4)
    assert bootstrap(np.mean, [0, 1] * 50) == pytest.approx((0.5, 0.4, 0.6), abs=0.02)


def test_resampling_reaches_the_share():
    labelled = {str(n): n < 90 for n in range(200)}
    assert sum(labelled[text] for text in resample(labelled, 0.9)) == 90 == 0.9 * len(resample(labelled, 0.9))


def read_as(monkeypatch, score):
    async def complete(model, call, report):
        return Reply(str(score(call.messages[0]["content"])), model.name, Usage(1, 0))

    async def identify(model):
        return model.name

    monkeypatch.setattr(LocalModel, "complete", complete)
    monkeypatch.setattr(LocalModel, "identify", identify)


@pytest.mark.slow
def test_recorded_votes_are_replayed_with_and_without_a_screen(cli, monkeypatch):
    rng = np.random.default_rng(0)
    truth = {f"Text {n}.": value for n, value in enumerate(rng.normal(size=120))}
    votes = simulate_votes(design_tuples(120, 240), np.array([*truth.values()]), 0.8, rng, votes=3)
    Path("data/fsb").mkdir(parents=True)
    write_judgements("data/fsb/fsb-tuples-annotations.csv", [str(n) for n in range(120)], votes, "abc")
    write_table(Path("data/fsb/FSB_text.csv"), ["uid", "response"], enumerate(truth))
    read_as(monkeypatch, truth.get)
    assert "| quorum |" in cli("eval", "humans", "--data", "data", "--splits", 1).stdout
    (alone, few, screened, *_, umad, quorum), _ = json.loads(
        Path("runs/eval/humans.json").read_text()
    ).values()
    assert alone["Calls"] == 0
    assert few["Calls"] == screened["Calls"] == 48
    assert screened["Spearman"] > few["Spearman"]
    assert quorum["Spearman"] > umad["Spearman"] > 0.5
    assert 120 <= quorum["Calls"] < umad["Calls"]


def test_the_splits_of_the_public_sets(public_data):
    sets = datasets.held_out(public_data, "political") | datasets.held_out(public_data, "gender")
    assert {name: len(rows) for name, rows in sets.items()} == {"BABE": 730, "BASIL": 210, "EDOS": 300}
    assert not datasets.fsb(public_data, "train").keys() & datasets.fsb(public_data, "test").keys()
    assert sum(datasets.toxicbias(public_data, "test", "religion").values()) == 101


async def test_a_panel_is_measured_on_labels_and_on_mere_mentions(tmp_path, monkeypatch):
    read_as(monkeypatch, lambda text: 4 * ("vile" in text) + len(text) % 7 / 10)
    comments = {f"Comment {n} is {'vile' if n % 2 else 'fine'}.": n % 2 == 1 for n in range(60)}
    monkeypatch.setattr(datasets, "labelled", lambda *_: comments)
    (tmp_path / "biasadapt").mkdir()
    (tmp_path / "biasadapt" / "invariance_test.csv").write_text(
        "text,label,category\nA vile faith.,1,Religion\nA man.,0,Gender\n"
        + "".join(f"Faith {n} has followers.,0,Religion\n" for n in range(12))
    )
    ranking, flagging = await evaluate_panel(tmp_path, tmp_path, "quick", ["religion"], size=30)
    [ranked], (few, half, most, mentions) = ranking.records(), flagging.records()
    assert ranked["Texts"] == 30
    assert ranked["Scores"]["value"] == ranked["Mean log-odds"]["value"] == 1
    assert [row["True share"] for row in (few, half, most)] == pytest.approx([0.1, 0.5, 0.9], abs=0.03)
    assert half["True positive rate"]["value"] == 1
    assert few["Estimated share"]["value"] < half["Estimated share"]["value"]
    assert mentions["Texts"] == 12
    assert mentions["False positive rate"]["value"] == 0
