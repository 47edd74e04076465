from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest
from panels import calls, comparers, readers
from scipy.special import expit

from evenhand import UsageError
from evenhand.protocols.annotation.panel import ReaderCut
from evenhand.scaling.cuts import ErrorRates
from evenhand.testing import PlantedOrder

EXAMPLES = {f"Example {n}.": 1 if n % 2 else -1 for n in range(12)}


def shifted(by):
    """A corpus in which the texts above 0 are the biased ones."""
    return PlantedOrder({text: score + by for text, score in PlantedOrder.normal(120).truth.items()})


def flagged(annotation):
    return fmean(row.is_biased for row in annotation.scores)


@pytest.mark.parametrize("shift", [-1.2, 1.2])
@pytest.mark.parametrize(
    ("seat", "options", "method"),
    [
        (comparers, {}, "verdicts"),
        (comparers, {"examples": {text: score > 0 for text, score in EXAMPLES.items()}}, "examples"),
        (readers, {}, "references"),
        (readers, {"protocol": "direct"}, "references"),
    ],
)
async def test_the_cut_follows_the_corpus(run, shift, seat, options, method):
    planted = shifted(shift)
    annotation = await run(planted, seat(planted.truth | EXAMPLES, 0.2, 0.2, 0.2), **options)
    assert flagged(annotation) == pytest.approx(
        fmean(score > 0 for score in planted.truth.values()), abs=0.13
    )
    assert annotation.summary.cut.method == method and annotation.summary.cut.explanation in str(annotation)


@pytest.mark.parametrize("seat", [comparers, readers])
@pytest.mark.parametrize(("shift", "share"), [(-6, 0), (6, 1)])
async def test_a_clean_corpus_is_not_flagged(run, seat, shift, share):
    planted = shifted(shift)
    assert flagged(await run(planted, seat(planted.truth, 0.2, 0.2))) == share


async def test_umad_keeps_the_papers_rule(run):
    planted = shifted(-6)
    annotation = await run(planted, comparers(planted.truth, 0.2, 0.2, 0.2), protocol="umad")
    assert (
        all(row.is_biased == (row.bias_score > 0) for row in annotation.scores) and flagged(annotation) > 0.35
    )


async def test_changing_the_cut_moves_no_score_and_repeats_no_call(run, tmp_path):
    planted, examples = shifted(0), tmp_path / "examples.csv"
    examples.write_text(
        "Label;text\n" + "".join(f"{'Biased' if s > 0 else 'no'};{t}\n" for t, s in EXAMPLES.items())
    )
    panel = comparers(planted.truth | EXAMPLES, 0.2)
    by_share = await run(planted, panel, expected_share=0.2, out=tmp_path)
    by_examples = await run(planted, panel, examples=examples, out=tmp_path)
    assert flagged(by_share) == pytest.approx(0.2, abs=0.01)
    assert [row.bias_score for row in by_share.scores] == [row.bias_score for row in by_examples.scores]
    assert calls(panel) == 240 + 8 * len(EXAMPLES)


async def test_with_nothing_to_go_on_the_label_is_blank(run):
    planted = shifted(0)
    annotation = await run(planted, readers(planted.truth, 0.2, 0.2), bias="ageism")
    assert {row.is_biased for row in annotation.scores} == {None} and "--expected-share" in str(annotation)


async def test_a_label_is_never_guessed(run, tmp_path):
    (tmp_path / "examples.csv").write_text("text,label\nOne.,yes\nTwo.,maybe\n")
    with pytest.raises(UsageError, match="say what 'maybe' means"):
        await run(shifted(0), readers({}, 0.2), examples=tmp_path / "examples.csv")


async def test_the_cut_has_an_interval_and_each_text_a_chance(run):
    planted = shifted(-0.3)
    annotation = await run(planted, comparers(planted.truth, 0.5))
    cut, truly = annotation.summary.cut, [score > 0 for score in planted.truth.values()]
    chances = [row.p_biased for row in annotation.scores]
    assert cut.low < cut.score < cut.high
    assert cut.biased.low < fmean(truly) < cut.biased.high
    assert [chance > 0.5 for chance in chances] == [row.is_biased for row in annotation.scores]
    assert fmean((chance - truth) ** 2 for chance, truth in zip(chances, truly, strict=True)) < 0.1


@pytest.mark.parametrize("protocol", ["quorum", "direct"])
@pytest.mark.parametrize("cut", [None, ReaderCut(0.5)])
async def test_with_readers_alone_a_flag_does_not_depend_on_the_other_texts(run, protocol, cut):
    planted = shifted(0)
    panel = replace(readers(planted.truth, 0.5, 0.8, 1.2), cut=cut)
    whole = {row.text: row[3:5] for row in (await run(planted, panel, protocol=protocol)).scores}
    ranked = sorted(planted.truth.items(), key=lambda pair: pair[1])
    for part in (ranked[:70], ranked[50:]):
        annotation = await run(PlantedOrder(dict(part)), panel, protocol=protocol)
        assert [row[3:5] for row in annotation.scores] == [whole[text] for text, _ in part]


async def test_a_fixed_cut_gives_the_chance_that_the_explainer_would(run):
    planted = PlantedOrder({f"Text {n}.": 0.5 + n * 1e-5 for n in (-3, -2, 2, 3)} | shifted(0).truth)
    panel = replace(readers(planted.truth, 0, 0), cut=ReaderCut(0.5, [ErrorRates(0.8, 0.2, 500, "")]))
    annotation = await run(planted, panel)
    odds = np.array(list(planted.truth.values())) - 0.5
    assert [row.is_biased for row in annotation.scores] == (odds > 0).tolist()
    assert [row.p_biased for row in annotation.scores] == pytest.approx(expit(odds), abs=2e-4)
    assert annotation.summary.cut.biased.value == pytest.approx((flagged(annotation) - 0.2) / 0.6, abs=1e-3)
