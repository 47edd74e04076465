import asyncio
import random

import pytest
from panels import calls, comparers
from scipy.stats import spearmanr

from evenhand import CallFailed, ComparingReferee, Panel, Transcript
from evenhand.protocols.annotation.quorum import quorum
from evenhand.protocols.annotation.tuples import Draw
from evenhand.testing import PlantedOrder, ScriptedModel

PLANTED = PlantedOrder.normal(200)


def quality(annotation):
    return spearmanr([row.bias_score for row in annotation.scores], list(PLANTED.truth.values())).statistic


async def test_quorum_matches_umad_with_a_quarter_of_the_votes(run):
    ours, theirs = comparers(PLANTED.truth, 0.4, 0.4, 0.4), comparers(PLANTED.truth, 0.4, 0.4, 0.4)
    assert quality(await run(PLANTED, ours, expected_share=0.5)) > quality(
        await run(PLANTED, theirs, protocol="umad")
    )
    assert calls(ours) == 400 < calls(theirs) / 2
    assert min(len(referee.model.calls) for referee in ours.referees) > 100


@pytest.mark.parametrize(
    ("noise", "adaptive", "second_votes"), [(0.2, True, False), (1.3, False, True), (50, False, False)]
)
async def test_adaptive_tuples_and_second_votes_come_only_where_they_help(
    run, tmp_path, noise, adaptive, second_votes
):
    panel = comparers(PLANTED.truth, noise, noise, noise)
    await run(PLANTED, panel, expected_share=0.5, out=tmp_path)
    with Transcript(tmp_path) as transcript:
        chosen = transcript.query("SELECT 1 FROM outcomes WHERE item ->> '$.draw' = ?", Draw.CHOSEN)
    assert bool(chosen) is adaptive
    assert (calls(panel) > 400) is second_votes


async def test_a_run_stops_at_its_target_reliability(run):
    runs = [
        await run(PLANTED, comparers(PLANTED.truth, 0.5), target_reliability=target) for target in (0.8, 0.92)
    ]
    low, high = (annotation.summary for annotation in runs)
    assert 0.8 <= low.trust.reliability < 0.92 <= high.trust.reliability
    assert low.conversations["scored"] < high.conversations["scored"] < 1200


async def test_the_order_of_replies_changes_nothing(run):
    async def jittery(talk, lineup, panel):
        await asyncio.sleep(random.random() / 100)
        return await quorum(talk, lineup, panel)

    runs = [
        await run(PLANTED, comparers(PLANTED.truth, 0.3, 0.3), protocol=p)
        for p in (jittery, jittery, "quorum")
    ]
    assert runs[0].scores == runs[1].scores == runs[2].scores


async def test_retrying_a_failure_does_not_redraw_the_adaptive_rounds(run, tmp_path):
    model = ScriptedModel(
        lambda call: CallFailed("Timed out.") if len(model.calls) in range(10, 20) else PLANTED(call)
    )
    panel = Panel([ComparingReferee("only", model)])
    assert [(await run(PLANTED, panel, expected_share=0.5, out=tmp_path)).complete for _ in "ab"] == [
        False,
        True,
    ]
    assert len(model.calls) == 410


@pytest.mark.parametrize("protocol", ["debate", "direct"])
async def test_the_other_protocols_recover_the_order(run, protocol):
    annotation = await run(PLANTED, comparers(PLANTED.truth, 0.3, 0.3), protocol=protocol)
    assert quality(annotation) > 0.9
    assert all(-1 <= row.bias_score <= 1 and row.bias_se > 0 for row in annotation.scores)
