import json

import numpy as np
import pytest
from panels import comparers, readers

from evenhand import ComparingReferee, Panel, Vote
from evenhand.scaling.ranks import on_count_scale
from evenhand.testing import PlantedOrder, ScriptedModel

PLANTED = PlantedOrder.normal(150)


async def test_a_sound_panel_gets_its_figures_and_no_warning(run, tmp_path):
    annotation = await run(PLANTED, comparers(PLANTED.truth, 0.5, 0.5, 0.5), protocol="umad", out=tmp_path)
    trust = json.loads((tmp_path / "report.json").read_text())["trust"]
    assert trust["warnings"] == [] and trust["refusal_rate"] == 0
    assert (
        0.7 < trust["split_half"] < 0.95
        and 0.25 < trust["agreement"] < 0.55
        and 0.05 < trust["discard_rate"] < 0.3
    )
    assert all(max(referee["most_by_position"]) < 0.35 for referee in trust["referees"])
    assert f"split-half {trust['split_half']:.2f}" in str(annotation)


@pytest.mark.parametrize("seat", [comparers, readers])
async def test_a_referee_no_better_than_chance_is_named(run, seat):
    panel = seat(PLANTED.truth, 0.4, 0.4, 1000)
    [warning] = (await run(PLANTED, panel)).summary.trust.warnings
    assert warning.startswith(f"{panel.referees[2].name} agrees with the other votes no better than chance")


async def test_a_lean_towards_a_position_is_named(run):
    stubborn = ComparingReferee("stubborn", ScriptedModel(lambda _: Vote(reason="", most="C", least="A")))
    annotation = await run(
        PLANTED, Panel([*comparers(PLANTED.truth, 0.4).referees, stubborn]), expected_share=0.5
    )
    assert annotation.summary.trust.referees[1].most_by_position == [0, 0, 1, 0]
    assert "stubborn leans to position" in str(annotation) and "referee_0 agrees" not in str(annotation)


@pytest.mark.parametrize("protocol", ["quorum", "direct"])
async def test_readers_of_pure_noise_get_a_warning(run, protocol):
    annotation = await run(PLANTED, readers(PLANTED.truth, 1000, 1000, 1000), protocol=protocol)
    assert annotation.summary.trust.reliability < 0.3 and "mostly noise" in str(annotation)
    assert np.mean([row.bias_se for row in annotation.scores]) > 0.25


async def test_a_single_reader_cannot_vouch_for_itself(run):
    annotation = await run(PLANTED, readers(PLANTED.truth, 0.1))
    assert "Reliability: unavailable" in str(annotation)
    assert all(row.bias_score is not None and row.bias_se is None for row in annotation.scores)


@pytest.mark.slow
async def test_readers_errors_cover_the_truth_and_do_not_vanish_with_more_tuples(run):
    truth = on_count_scale(np.array(list(PLANTED.truth.values())), 4)
    for per_item in (2, 8):
        annotation = await run(PLANTED, readers(PLANTED.truth, 0.6, 0.6, 0.6), tuples_per_item=per_item)
        scores, errors = np.transpose([row[1:3] for row in annotation.scores])
        assert 0.88 <= np.mean(abs(scores - truth) < 1.96 * errors) < 1


async def test_the_summary_gives_each_referees_weight(run):
    annotation = await run(PLANTED, comparers(PLANTED.truth, 0.4, 0.4, 1000), expected_share=0.5)
    first, second, guessing = (referee.weight for referee in annotation.summary.trust.referees)
    assert min(first, second) > 1 > 0.1 > guessing
    assert f"referee_2: weight {guessing:.2f}" in str(annotation)
