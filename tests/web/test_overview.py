"""The overview of a run that is going, of two runs in one folder, and of texts that were scored alone."""

from contextlib import contextmanager

import pytest
from held_runs import held_run
from panels import comparers
from playwright.sync_api import expect

from evenhand import Viewer, annotate_sync
from evenhand.testing import PlantedOrder

PLANTED = PlantedOrder.normal(30)


def annotate(folder, bias, panel, **options):
    annotate_sync(PLANTED.texts, bias, panel=panel, out=folder, expected_share=0.5, progress=False, **options)


@contextmanager
def overview(page, folder):
    with Viewer(folder) as viewer:
        page.goto(viewer.url)
        yield viewer.url
        page.goto("about:blank")  # Or it would go on asking a viewer that has stopped.


def tile(page, name):
    return page.locator(".tiles div", has_text=name).locator("dd")


def referees(page):
    return page.locator("section", has=page.get_by_role("heading", name="Referees")).locator("tr:has(td)")


def test_figures_that_too_few_votes_are_behind_are_not_given_yet(page, tmp_path):
    with held_run(PLANTED.truth, "race", tmp_path, votes=9), overview(page, tmp_path):
        assert tile(page, "Reliability").inner_text() == "not yet"
        expect(referees(page)).to_contain_text(["not yet", "not yet"])
        expect(page.locator(".lean")).to_have_count(0)


def test_agreement_so_far_is_given_once_there_are_enough_votes(page, tmp_path):
    with held_run(PLANTED.truth, "race", tmp_path, votes=55), overview(page, tmp_path):
        expect(page.locator("main")).to_contain_text("from the answers so far")
        shares = [
            int(each.removesuffix("%"))
            for each in referees(page).get_by_text("%").locator("visible=true").all_inner_texts()
        ]
        assert len(shares) == 2
        assert min(shares) > 80


def test_an_open_overview_keeps_to_its_run_when_another_begins(page, tmp_path):
    annotate(tmp_path, "race", comparers(PLANTED.truth, 0.5))
    with overview(page, tmp_path) as url:
        tiles, when = page.inner_text(".tiles"), page.get_by_text("Last event").inner_text()
        with held_run(PLANTED.truth, "gender", tmp_path, votes=9):
            expect(page.locator(".notice:visible", has_text="later run")).to_contain_text("gender bias")
            expect(page.locator("#run")).to_contain_text("race bias")
            expect(page.locator("h1")).to_have_text("Bias: race")
            assert page.inner_text(".tiles") == tiles
            assert page.get_by_text("Last event").inner_text() == when

            page.goto(url)
            expect(page.locator("#run summary")).to_contain_text("gender bias")
            expect(page.locator("h1")).to_have_text("Bias: gender")
            expect(tile(page, "Calls")).to_have_text("9")


@pytest.mark.parametrize("method", ["model", "mle"])
def test_the_odd_referee_out_shows_under_direct(page, tmp_path, method):
    annotate(tmp_path, "race", comparers(PLANTED.truth, 0.1, 0.1, 5), protocol="direct", method=method)
    with overview(page, tmp_path):
        expect(referees(page)).to_contain_text(["referee_0", "referee_1", "referee_2"])
        expect(referees(page).locator(".wide")).to_have_text(["30", "30", "30"])
        expect(referees(page).filter(has_text="lowest")).to_contain_text("referee_2")


def test_the_bars_above_the_cut_hold_the_biased_texts_alone(page, tmp_path):
    panel = comparers(PLANTED.truth, 0.1)
    result = annotate_sync(
        PLANTED.texts, "race", panel=panel, protocol="direct", out=tmp_path, progress=False
    )
    assert result.summary.cut.score in [each.bias_score for each in result.scores]
    with overview(page, tmp_path):
        bars = page.locator(".histogram .high title").all_text_contents()
    assert sum(int(bar.split()[0]) for bar in bars) == result.summary.rows_biased
