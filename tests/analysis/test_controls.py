import json
import shutil
from datetime import date, timedelta

import numpy as np
import pytest

from evenhand import (
    Agent,
    Audit,
    Panel,
    Passage,
    Reading,
    ReadingReferee,
    UsageError,
    annotate_sync,
    compare,
    export_for_coding,
)
from evenhand.analysis.comparison.dates import read_dates
from evenhand.analysis.comparison.regression import Control, Regression
from evenhand.corpus import write_table
from evenhand.protocols.annotation.panel import ReaderCut
from evenhand.testing.simulation import confounded_outlets

RNG, N = np.random.default_rng(0), np.arange(600)
TOPICS = RNG.binomial(2, 0.2 + 0.6 * (N % 2))
DAYS = RNG.integers(0, 1461, 600)
BIAS = RNG.normal(size=600) + TOPICS - 1 + (DAYS - 730) / 900
"""It rises with the topic and the date. The outlet has no part in it."""
ONE = np.ones(1)


class Leaning(Agent[Passage, Reading]):
    async def respond(self, passage, context):
        n = int(passage.text.split()[1])
        return Reading(score=BIAS[n] + 0.8 * (n % 2) + np.sin(n) / 3)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("controls")
    columns = {
        "text": [f"Text {n}" for n in N],
        "outlet": ["<b>Post" if n % 2 else "Times" for n in N],
        "topic": ["" if n < 3 else "abc"[topic] for n, topic in enumerate(TOPICS)],
        "section": ["xxy"[topic] for topic in TOPICS],
        "owner": [n % 2 for n in range(600)],
        "day": [f"{date(2019, 1, 1) + timedelta(int(day)):%B %d, %Y}" for day in DAYS],
        "author": [f"a{n // 4}" for n in N],
        "words": ["many" if n == 9 else str(n) for n in N],
        "same": ["x"] * 600,
        "empty": [""] * 600,
    }
    write_table(folder / "in.csv", list(columns), zip(*columns.values(), strict=True))
    panel = Panel([ReadingReferee(Leaning("reader"))], cut=ReaderCut(0.4, []))
    annotate_sync(folder / "in.csv", "political", panel=panel, protocol="direct", out=folder / "run")
    return folder / "run"


@pytest.fixture
def run(made, tmp_path):
    return shutil.copytree(made, tmp_path / "run")


def label(run, numbers):
    write_table(run / "gold.csv", ["text", "coder_1"], ([f"Text {n}", bool(BIAS[n] > 0)] for n in numbers))
    return run / "gold.csv"


def test_a_control_and_labels_remove_a_gap_that_topics_and_the_panel_made(cli, run):
    gold = label(run, range(200))
    plain = compare(run, "outlet", gold=gold)
    said = cli("compare", run, "--by", "outlet", "--control", "topic", "--gold", gold, "--json").stdout
    found = json.loads(said)
    [gap] = found["differences"]
    assert plain.lead.startswith("Corrected by people's labels, the share biased is higher in <b>Post")
    assert gap["panel"]["low"] > 0
    assert gap["low"] < 0 < gap["high"]
    assert "does not clearly differ by outlet" in found["lead"]
    assert "Rows with no value of topic are left out: 3." in found["notes"]
    assert all(file.exists() for file in plain.files)
    assert (run / "comparison-outlet-given-topic.md").read_text("utf-8").startswith("With topic held fixed")

    with Audit(run) as audit:
        assert "With topic held fixed and corrected" in audit.methods()
        assert audit.verify().findings == 2


@pytest.mark.parametrize("by", [None, "outlet"])
def test_a_trend_is_found_and_plotted(run, by):
    found = compare(run, by, trend="day", controls=["topic"], gold=label(run, range(200)))
    trend, truth = found.to_json()["trend"], np.polyfit(DAYS / 365.25, BIAS > 0, 1)[0]
    assert trend["per"] == "year"
    assert all(each["low"] < truth < each["high"] for each in trend["slopes"])
    assert " rises " in found.lead
    assert ">2019<" in found.files[2].read_text("utf-8")
    assert "<b>" not in found.files[2].read_text("utf-8")


def test_a_weighted_sample_is_weighted_and_not_refused(run, rows):
    drawn = rows(export_for_coding(run, sample=250, unsure=True))
    found = compare(run, "outlet", controls=["topic"], gold=label(run, [int(r["text"][5:]) for r in drawn]))
    gap = found.differences[0].figures["corrected"]
    assert "The labels are weighted by their chances of having been drawn." in found.notes
    assert gap.low < 0 < gap.high


def test_hand_picked_labels_of_a_weighted_sample_are_refused(run, rows):
    drawn = [int(row["text"][5:]) for row in rows(export_for_coding(run, sample=250, unsure=True))]
    found = compare(run, "outlet", gold=label(run, [n for n in drawn if BIAS[n] > 0]))
    assert "hand-picked" in " ".join(found.notes)


def test_hand_picked_labels_correct_no_regression(run):
    found = compare(run, "outlet", controls=["topic"], trend="day", gold=label(run, np.argsort(BIAS)[:200]))
    assert found.differences[0].figures["corrected"] is None
    assert found.trend.slopes[0].figures["corrected"] is None
    assert "no corrected estimate" in found.lead


def test_a_category_may_have_more_levels_than_can_be_labelled(run):
    found = compare(run, "outlet", controls=["author", "topic"], gold=label(run, range(0, 600, 5)))
    gap = found.differences[0].figures["corrected"]
    assert gap.low < 0 < gap.high
    assert gap.high - gap.low < 0.6


@pytest.mark.parametrize(
    ("controls", "message"),
    [
        (["topic", "owner"], "'outlet' is collinear with 'owner':"),
        (["text"], "'outlet' is collinear with 'text':"),
        (["topic", "section"], "'section' is collinear with 'topic'"),
        (["same"], "'same' has one value"),
        (["empty"], "'empty' is empty"),
        (["words"], "'words' holds numbers, but also 'many'"),
    ],
)
def test_a_control_that_cannot_be_used_is_named(run, controls, message):
    with pytest.raises(UsageError, match=message):
        compare(run, "outlet", controls=controls)


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2021-03-04"], "2021-03-04"),
        (["March 4, 2021"], "2021-03-04"),
        (["4th Mar 2021"], "2021-03-04"),
        (["03/04/2021", "25/04/2021"], "2021-04-03"),
        (["03/04/2021", "04/25/2021"], "2021-03-04"),
        (["2021/03/04", "25.04.2021"], "2021-03-04"),
        (["2021-03"], "2021-03-01"),
        (["March 2021"], "2021-03-01"),
        (["2021"], "2021-01-01"),
        (["20210304"], "2021-03-04"),
        (["2021-03-04T23:00:00-05:00"], "2021-03-05T04:00"),
        (["Thu, 04 Mar 2021 11:00 PM EST"], "2021-03-05T04:00"),
        (["44259.5"], "2021-03-04T12:00"),
        (["1614816000"], "2021-03-04"),
    ],
)
def test_dates_are_read_as_people_write_them(cells, first):
    days = read_dates([*cells, ""], "day")
    assert days[0] == pytest.approx(np.datetime64(first, "m").astype(float) / 1440, abs=1e-6)
    assert np.isnan(days[-1])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["03/04/2021", "05/06/2021"], "ambiguous.*year first"),
        (["25/04/2021", "04/25/2021"], "mixes orders"),
        (["March 4"], "not a date with a year"),
        (["soon"], "'soon' in the column 'day'"),
        (["17"], "not a date"),
        (["", "n/a"], "'day' is empty"),
    ],
)
def test_dates_in_doubt_are_refused(cells, message):
    with pytest.raises(UsageError, match=message):
        read_dates(cells, "day")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("term", "size", "weighted"), [("outlets", 1, False), ("years", 10, False), ("outlets", 1, True)]
)
def test_controlled_intervals_cover_the_truth(term, size, weighted):
    found = []
    for seed in range(500):
        texts = confounded_outlets(np.random.default_rng([1, seed]), size, weighted=weighted)
        held = Regression(
            term, getattr(texts, term)[:, None], [Control("topic", texts.topics, True)], texts.clusters
        )
        found.append(held.fit(texts.labels, texts.scores, texts.weights).interval(ONE))
    _, low, high = np.transpose(found)
    assert 0.92 <= np.mean((low <= 0) & (high >= 0)) <= 0.98


def test_weights_undo_a_sample_that_favours_some_texts():
    rng, rows = np.random.default_rng(0), np.arange(20_000)
    x, noise = rng.normal(size=(2, 20_000))
    chances = np.where(x * noise > 0, 0.4, 0.1)
    known, regression = (
        np.where(rng.random(20_000) < chances, noise, np.nan),
        Regression("x", x[:, None], [], rows),
    )
    assert regression.fit(known).slopes[0] > 0.3
    assert regression.fit(known, None, 1 / chances).slopes[0] == pytest.approx(0, abs=0.05)


@pytest.mark.slow
def test_the_regression_agrees_with_ppi_py():
    from ppi_py import ppi_ols_ci, ppi_ols_pointestimate

    rng, rows = np.random.default_rng(0), np.arange(5000)
    group = rng.integers(2, size=5000).astype(float)
    length = group + rng.normal(size=5000)
    y = 0.3 * group + 0.5 * length + rng.normal(size=5000)
    f, x = y + 0.5 * group + rng.normal(0, 0.6, 5000), np.column_stack([np.ones(5000), group, length])
    theirs = x[:800], y[:800], f[:800], x[800:], f[800:]
    regression = Regression("group", group[:, None], [Control("length", length, False)], rows)
    ours = regression.fit(np.where(rows < 800, y, np.nan), f).interval(ONE)
    assert ours.value == pytest.approx(ppi_ols_pointestimate(*theirs, coord=1)[1], abs=0.005)
    assert ours[1:] == pytest.approx(np.array(ppi_ols_ci(*theirs, alpha=0.05, coord=1))[:, 1], abs=0.005)
