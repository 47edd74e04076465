import json

import pytest
from panels import comparers

from evenhand import (
    Agent,
    Audit,
    Engine,
    Hearing,
    Lineup,
    Panel,
    Rebuttal,
    Ruling,
    Text,
    Vote,
    analyse_debates,
    annotate,
    diff_runs,
)
from evenhand.corpus import write_table
from evenhand.testing import PlantedOrder

TRUTH = PlantedOrder.normal(20).truth


class Voter(Agent[Lineup, Vote]):
    """Votes by the truth, or against it, until it has heard the others."""

    def __init__(self, name, first, later):
        super().__init__(name)
        self.first, self.later = first, later

    async def respond(self, lineup, context):
        sign = self.later if isinstance(lineup, Rebuttal) else self.first
        return lineup.vote_by([sign * TRUTH[text] for text in lineup.texts], "So.")


class Wise(Agent[Hearing, Ruling]):
    async def respond(self, hearing, context):
        return Ruling(**dict(hearing.lineup.vote_by([TRUTH[text] for text in hearing.lineup.texts], "So.")))


async def debated(folder, *signs, protocol="debate"):
    panel = Panel([Voter(f"voter_{n}", *each) for n, each in enumerate(signs)], Wise("arbiter"))
    write_table(folder / "gold.csv", ["text", "label"], TRUTH.items())
    await annotate(list(TRUTH), "political", panel=panel, protocol=protocol, adaptive=False, out=folder)
    return analyse_debates(folder, gold=folder / "gold.csv")


async def test_a_referee_that_gives_way_to_a_wrong_majority_is_counted(tmp_path):
    found = await debated(tmp_path, (-1, -1), (-1, -1), (1, -1))
    assert [row[1] for row in found.events.rows] == [40, 80, 80, 0, 0]
    assert found.events.rows[1][3].value == pytest.approx(1 / 3)


async def test_a_revision_for_the_better_shows_as_a_gain(tmp_path):
    first, revised, counted = (await debated(tmp_path, (-1, 1), (-1, 1), (1, 1))).steps.rows
    assert first[1].value < 0
    assert revised[2].low > 1
    assert counted[2].value == 0


async def test_overruled_majorities_are_counted_and_listed(tmp_path, cli):
    found = await debated(tmp_path, (-1, -1), (-1, -1), (1, 1))
    with Audit(tmp_path) as audit:
        methods = audit.methods()
    assert found.events.rows[3][1] == 80
    assert len(json.loads(cli("audit", "list", tmp_path, "--overruled", "--json").stdout)) == 40
    assert "The judge overruled the majority | 80" in methods


async def test_a_settled_tie_is_not_an_overruling(tmp_path):
    found = await debated(tmp_path, (-1, -1), (1, 1))
    with Audit(tmp_path) as audit:
        assert audit.list(overruled=True) == []
    assert found.events.rows[4][1] == 80


async def test_a_users_own_protocol_is_analysed(tmp_path):
    class Longer(Agent[Text, bool]):
        async def respond(self, request, context):
            return len(request.text) > len(self.name)

    async with Engine(tmp_path) as engine:
        texts = [Text(text=text) for text in ("a", "abc", "abcdef")]
        _ = [
            each
            async for each in engine.map(
                lambda talk, it: talk.ask_all([Longer("ab"), Longer("abcd")], it), texts
            )
        ]
    assert analyse_debates(tmp_path).events.rows[0][1:3] == [1, "3 conversations with two or more voters"]


async def test_an_audit_and_its_results_are_data_frames(tmp_path):
    annotation = await annotate(
        list(TRUTH), "political", panel=comparers(TRUTH, 0, 0), protocol="debate", out=tmp_path
    )
    with Audit(tmp_path) as audit:
        votes, calls, talks = (
            each.to_pandas() for each in (audit.votes(), audit.calls(), audit.conversations(stage="compare"))
        )
    assert annotation.to_pandas()["bias_score"].tolist() == [score.bias_score for score in annotation.scores]
    assert len(votes) == 2 * len(talks) == 80
    assert (votes["most_text"].map(TRUTH) > votes["least_text"].map(TRUTH)).all()
    assert len(calls) == sum(line.calls for line in annotation.summary.spending)


async def test_a_diff_names_the_setting_the_prompt_and_the_text_that_moved(tmp_path, cli):
    lowest = min(TRUTH, key=TRUTH.get)
    (tmp_path / "rules.md").write_text("Sarcasm counts.")
    await annotate(list(TRUTH), "political", panel=comparers(TRUTH, 0.1), out=tmp_path / "a")
    changed = {"panel": comparers(TRUTH | {lowest: 9}, 0.1), "seed": 1, "codebook": tmp_path / "rules.md"}
    await annotate(list(TRUTH), "political", out=tmp_path / "b", **changed)
    said = cli("audit", "diff", "a", "b").stdout
    assert "| seed | 0 | 1 |" in said
    assert "| Second | Sarcasm counts. |" in said
    assert diff_runs("a", "b").moves[0].text == lowest
    assert "Settings that differ: none." in str(diff_runs("a", "a"))
