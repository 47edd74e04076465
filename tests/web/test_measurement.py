"""What the pages and the methods text say of each kind of run."""

import html
import json
import re
from urllib.request import ProxyHandler, build_opener

from panels import comparers, readers

from evenhand import ComparingReferee, LLMJudge, Panel, Viewer, annotate_sync, write_report
from evenhand.testing import PlantedOrder, ScriptedModel

PLANTED = PlantedOrder.normal(60)


def annotate(folder, panel, **options):
    return annotate_sync(PLANTED.texts, "political", panel=panel, out=folder, progress=False, **options)


def words(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def report(folder):
    return words(write_report(folder).read_text("utf-8"))


def text_page(folder):
    fetch = build_opener(ProxyHandler({})).open
    with Viewer(folder) as viewer, fetch(viewer.url.replace("/?", "/texts/0?")) as reply:
        return words(reply.read().decode())


def methods(cli, folder):
    return json.loads(cli("audit", "methods", folder, "--json").stdout)["paragraph"]


def test_weights_the_cuts_interval_and_the_chance_are_shown(tmp_path, cli):
    result = annotate(tmp_path, comparers(PLANTED.truth, 0.3, 2), tuples_per_item=1)
    cut, page = result.summary.cut, report(tmp_path)
    for referee in result.summary.trust.referees:
        assert f"{referee.name} {referee.weight:.2f}" in page
    assert f"interval is {cut.low:+.2f} to {cut.high:+.2f}" in page
    assert f"Estimated true share {cut.biased.value:.0%} {cut.biased.low:.0%} to" in page
    assert f"Chance of being above the cut {result.scores[0].p_biased:.0%}" in text_page(tmp_path)
    assert "maxdiff" in methods(cli, tmp_path)
    assert "readers" not in methods(cli, tmp_path)


def test_readers_votes_are_not_said_to_make_the_score(tmp_path, cli):
    annotate(tmp_path, readers(PLANTED.truth, 0.5, 0.5), tuples_per_item=0.5)
    page = report(tmp_path) + text_page(tmp_path)
    assert "Rests on the readings" in page
    assert "had no part in the score" in page
    for claim in ("votes give it", "Picked as most", "What counts towards", "is one vote in the"):
        assert claim not in page
    assert "vote" not in methods(cli, tmp_path)


def test_a_screen_under_direct_is_shown_and_has_no_votes(tmp_path, cli):
    panel = Panel([ComparingReferee("rater", ScriptedModel(PlantedOrder(PLANTED.truth, noise=0.2)))])
    result = annotate(tmp_path, panel, protocol="direct", screen=readers(PLANTED.truth, 0.3, 0.3))
    screening, page = result.summary.screening, report(tmp_path)
    assert not screening.is_poor
    assert f"Screen agrees with the panel {screening.agreement.value:.0%}" in page
    assert re.search(r"rater 1\.00 \d+ \d\.\d\d reader_0 screen \d\.\d\d", page)
    assert "Most, by position" not in page
    assert f"Rests on the {result.scores[0].score_basis}" in text_page(tmp_path)
    assert "first screened every text" in methods(cli, tmp_path)
    assert "vote" not in methods(cli, tmp_path)


def test_a_judges_rulings_are_counted_beside_its_weight(tmp_path, rows):
    judge = LLMJudge("judge", ScriptedModel(PLANTED))
    panel = Panel(comparers(PLANTED.truth, 1, 1, 1).referees, judge)
    result = annotate(tmp_path, panel, protocol="debate", tuples_per_item=0.5, expected_share=0.5)
    rulings = sum(row["Referee"] == "judge" for row in rows(tmp_path / "judgements.csv"))
    weight = result.summary.trust.referees[-1].weight
    assert rulings > 0
    assert f"judge {weight:.2f} {rulings} " in report(tmp_path)
    assert f"judge: weight {weight:.2f}, {rulings} votes\n" in str(result)
