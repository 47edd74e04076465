import pytest
from panels import calls, comparers, readers
from scipy.stats import spearmanr

from evenhand import Audit, UsageError, annotate, estimate
from evenhand.testing import PlantedOrder

PLANTED = PlantedOrder.normal(200)
GOOD = readers(PLANTED.truth, 0.8, 0.8)
WRONG = readers(PlantedOrder.normal(200, seed=1).truth, 0.2, 0.2)
PROTOCOLS = pytest.mark.parametrize("protocol", ["quorum", "direct"])


def quality(annotation):
    return spearmanr([(row.bias_score, PLANTED.truth[row.text]) for row in annotation.scores]).statistic


@PROTOCOLS
async def test_a_good_screen_spares_half_the_calls_or_more(run, rows, tmp_path, protocol):
    panel, plain = comparers(PLANTED.truth, 0.5), comparers(PLANTED.truth, 0.5)
    screened = await run(PLANTED, panel, screen=GOOD, protocol=protocol, out=tmp_path)
    await run(PLANTED, plain, protocol=protocol)
    assert calls(panel) <= calls(plain) / 2
    assert quality(screened) > quality(await run(PLANTED, GOOD, protocol="direct")) + 0.02
    assert screened.summary.screening.agreement.low > 0.6
    assert {row["score_basis"] for row in rows(tmp_path / "scores.csv")} == {"screen", "screen and panel"}
    with Audit(tmp_path) as audit:
        assert audit.replay().ok
        assert "screened every text" in audit.methods()


@PROTOCOLS
async def test_a_poor_screen_is_noticed_and_the_panel_is_asked_instead(run, tmp_path, protocol):
    panel, plain = comparers(PLANTED.truth, 0.3), comparers(PLANTED.truth, 0.3)
    screened = await run(PLANTED, panel, screen=WRONG, protocol=protocol, out=tmp_path)
    whole = await run(PLANTED, plain, protocol=protocol)
    assert "too poor to rely on" in str(screened)
    assert calls(panel) == calls(plain)
    assert quality(screened) > quality(whole) - 0.01
    with Audit(tmp_path) as audit:
        assert audit.replay().ok


@PROTOCOLS
async def test_a_screened_run_resumes_and_is_edited_without_paying_again(run, tmp_path, protocol):
    panel, unbroken = comparers(PLANTED.truth, 0.5), comparers(PLANTED.truth, 0.5)
    options = {"screen": GOOD, "protocol": protocol, "out": tmp_path, "progress": False}
    assert not (
        await run(PLANTED, panel, screen=GOOD, protocol=protocol, out=tmp_path, max_calls=70)
    ).complete
    resumed = await annotate(PLANTED.texts, "political", panel=panel, **options)
    assert resumed.scores == (await run(PLANTED, unbroken, screen=GOOD, protocol=protocol)).scores
    await annotate(PLANTED.texts[::-1], "political", panel=panel, **options)
    assert calls(panel) == calls(unbroken)
    await annotate(PLANTED.texts[1:], "political", panel=panel, **options)
    assert calls(panel) <= calls(unbroken) + 5


@PROTOCOLS
async def test_a_dry_run_knows_of_the_screen(run, capsys, protocol):
    panel = comparers(PLANTED.truth, 0.5)
    forecast = await estimate(PLANTED.texts, "political", panel=panel, screen=GOOD, protocol=protocol)
    assert "If the screen proves poor" in capsys.readouterr().err
    await run(PLANTED, panel, screen=GOOD, protocol=protocol)
    assert forecast.calls == pytest.approx(calls(panel), rel=0.1)


async def test_a_screen_chooses_among_the_users_own_tuples(run, rows, tmp_path):
    panel, tuples = comparers(PLANTED.truth, 0.5), [PLANTED.texts[n : n + 4] for n in range(197)]
    await run(
        PLANTED, panel, screen=GOOD, tuples=tuples, tuples_per_item=0.3, expected_share=0.5, out=tmp_path
    )
    asked = [sorted(int(row[f"Item{n}"]) for n in (1, 2, 3, 4)) for row in rows(tmp_path / "judgements.csv")]
    assert len({items[0] for items in asked}) == calls(panel) == 60
    assert {items[-1] - items[0] for items in asked} == {3}


async def test_the_check_grows_until_a_mostly_clean_corpus_has_shown_both_verdicts(run):
    truth = {text: score - 1.7 for text, score in PLANTED.truth.items()}
    annotation = await run(PlantedOrder(truth), comparers(truth, 0.3), screen=WRONG, protocol="direct")
    assert annotation.summary.screening.texts_asked == 200


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"panel": GOOD}, "add --model"),
        ({"screen": "chat"}, "use quick, best"),
        ({"protocol": "umad"}, "needs --method model"),
        ({"all_vote": True}, "cannot go with --all-vote"),
    ],
)
async def test_a_screen_that_cannot_work_is_refused(run, options, fix):
    with pytest.raises(UsageError, match=fix):
        await run(PLANTED, **{"panel": comparers(PLANTED.truth, 0.5, 0.5, 0.5), "screen": GOOD} | options)


async def test_a_run_stopped_while_checking_its_screen_keeps_the_readings(run):
    stopped = await run(PLANTED, comparers(PLANTED.truth, 0.5), screen=GOOD, protocol="direct", max_calls=15)
    assert not stopped.summary.screening.is_poor
    assert stopped.summary.rows_scored == 200


async def test_a_clean_corpus_is_said_to_leave_the_screen_unchecked(run):
    clean = PlantedOrder({text: PLANTED.truth[text] - 9 for text in PLANTED.texts[:12]})
    annotation = await run(clean, comparers(clean.truth, 0.3), screen=GOOD, protocol="direct")
    assert "too few biased or neutral texts to tell" in str(annotation)


@PROTOCOLS
async def test_a_screened_pilot_projects_a_screened_run(run, protocol):
    options = {"panel": comparers(PLANTED.truth, 0.5), "screen": GOOD, "protocol": protocol}
    pilot = await run(PLANTED, sample=40, **options)
    forecast = await estimate(PLANTED.texts, "political", **options)
    assert pilot.summary.pilot.calls == pytest.approx(forecast.calls, rel=0.1)
