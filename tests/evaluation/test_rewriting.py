import pytest
from rewriters import checker, quoted, strike_out

from evenhand import Rewrite, TextRewrite
from evenhand.corpus import write_table
from evenhand.evaluation.ablations import evaluate_labels
from evenhand.evaluation.rewrite_metrics import METRICS, Encoders, RewriteScorer
from evenhand.evaluation.rewriting import evaluate_rewriting
from evenhand.evaluation.saliency import evaluate_explainer
from evenhand.testing import PlantedOrder, ScriptedModel
from evenhand.workflows.options import AnnotateOptions, DebiasOptions


@pytest.fixture
def data(labelled, rows, tmp_path):
    """The toy sentences, laid out as BABE is. A third of the test rows are biased."""
    table = [
        [row["text"], "Biased" if row["label"] == "True" else "Non-biased", [row["text"].split()[-2]]]
        for row in rows(labelled)
    ]
    test = [row for row in table[:36] if "vile" in row[0] or "new" in row[0] or "local" in row[0]]
    (tmp_path / "babe").mkdir()
    for split, part in (("test", test), ("train", table[36:])):
        write_table(tmp_path / "babe" / f"{split}.csv", ["text", "label_bias", "biased_words"], part)
    return tmp_path


@pytest.fixture
async def scorer(data, trained, tiny_bert):
    return await RewriteScorer.prepare(data, data, "political", Encoders(str(trained), tiny_bert, tiny_bert))


async def test_the_metrics_follow_appendix_b(scorer):
    biased, neutral = (
        [text for text in scorer.labels if scorer.labels[text] is side] for side in (True, False)
    )
    scores = await scorer.score(
        [
            TextRewrite(biased[0], biased[0].replace("vile", "new"), "rewritten"),
            TextRewrite(biased[1], biased[1], "unchanged"),
            *(TextRewrite(text, text, "unchanged") for text in neutral[:3]),
            TextRewrite(neutral[3], neutral[3], "still biased"),
        ]
    )
    unbias, sta, both, f1, *similarities = (figure.value for figure in scores.figures)
    assert (unbias, sta, both, f1) == pytest.approx((3 / 4, 1 / 2, 2 / 6 * sta + 4 / 6 * unbias, 1 / 2))
    assert all(0 < cosine < 1 for cosine in similarities)


async def test_each_variant_stands_beside_no_rewriting(scorer, data, trained):
    seats = {
        "model": ScriptedModel(lambda call: Rewrite(rewrite=quoted(call).replace("vile", "new"))),
        "checker": checker(),
    }
    marked = {text: {"vile"} for text in scorer.labels if "vile" in text}
    ours, edits, paper, words = await evaluate_rewriting(
        scorer,
        data,
        "political",
        trained,
        size=18,
        marked=marked,
        variants=["checked", "single"],
        seats=DebiasOptions(**seats),
    )
    assert edits.records()[0]["Marked words gone"]["value"] == 1
    assert {row["Method"]: row["STA"]["value"] for row in ours.records()} == {
        "No rewriting": 0,
        "checked": 1,
        "single": 1,
    }
    assert "MaRCo" in str(paper) and "vile" in words.records()[0]["Neutral afterwards"]


@pytest.mark.slow
async def test_narrower_bands_train_on_fewer_texts(scorer, data, trained, rows):
    train = rows(data / "babe" / "train.csv")
    planted = PlantedOrder(
        {row["text"]: (row["label_bias"] == "Biased") * 4 + n / 40 - 3.8 for n, row in enumerate(train)}
    )
    [table] = await evaluate_labels(
        scorer,
        data,
        data,
        "political",
        size=18,
        encoder=str(trained),
        epochs=1,
        annotating=AnnotateOptions(model=ScriptedModel(planted), tuples_per_item=6, method="count"),
        debiasing=DebiasOptions(model=ScriptedModel(strike_out), rewriting="single"),
    )
    sizes = [row["Trained on"] for row in table.records()]
    assert sizes[2] > sizes[3] > sizes[4] > sizes[5] and table.columns[2:] == list(METRICS)


async def test_an_explainer_is_compared_with_peoples_words(data, trained):
    detection, words, _ = await evaluate_explainer(data, data, trained, ["gradient"])
    chance, gradient = words.records()
    assert detection.records()[0]["F1"]["value"] == 1
    for measure in ("Top word marked by experts", "Comprehensiveness"):
        assert gradient[measure]["value"] > chance[measure]["value"]
