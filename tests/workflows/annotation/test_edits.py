"""A run in a folder that holds an earlier one pays only for what changed."""

import json
from collections import Counter

import numpy as np
import pytest
from scipy.stats import spearmanr

from evenhand import Audit, ComparingReferee, Panel, annotate, estimate
from evenhand.agents.panel.judge import LLMJudge
from evenhand.core.calls import Reply, Usage
from evenhand.corpus import write_table
from evenhand.testing import PlantedOrder, ScriptedModel

TRUTH = PlantedOrder.normal(800).truth
ALL = list(TRUTH)
TEXTS = ALL[:200]
EDITS = {
    "typo": [*TEXTS[:50], ALL[300], *TEXTS[51:]],
    "added": [ALL[300], *TEXTS],
}
REFUSAL = Reply("", "scripted", Usage(), refusal="No.")
EXAMPLES = {text: TRUTH[text] > 0 for text in ALL[700:] if abs(TRUTH[text]) > 1.5}


class Strict(ComparingReferee):
    instructions = "Be strict."


class Folder:
    """A folder, and a model that counts the calls of the last run in it."""

    def __init__(self, path, noise=0.3, refused=(), truth=TRUTH, **options):
        planted = PlantedOrder(truth, noise=noise)

        def script(call):
            return REFUSAL if any(text in str(call.messages) for text in refused) else planted(call)

        self.path, self.model, self.options = path, ScriptedModel(script), options

    async def run(self, texts, bias="political", action=annotate, **options):
        self.model.calls.clear()
        options = {"panel": Panel.of(self.model), "out": self.path, **self.options, **options}
        return await action(texts, bias, progress=False, **options)

    @property
    def paid(self):
        return len(self.model.calls)

    @property
    def files(self):
        return [(self.path / name).read_bytes() for name in ("scores.csv", "judgements.csv", "report.json")]

    @property
    def tuples(self):
        return [line.split(",")[:4] for line in (self.path / "judgements.csv").read_text().splitlines()[1:]]


def by_text(annotation):
    return {row.text: (row.bias_score, row.is_biased) for row in annotation.scores}


def quality(annotation, truth=TRUTH):
    return spearmanr([(row.bias_score, truth[row.text]) for row in annotation.scores]).statistic


KINDS = {
    "adaptive": {},
    "second opinions": {"noise": 1.1},
    "repairs": {"refused": TEXTS[5:200:16]},
    "examples": {"examples": EXAMPLES},
    "umad": {"protocol": "umad"},
    "debate": {"protocol": "debate"},
    "direct": {"protocol": "direct"},
    "target": {"target_reliability": 0.93},
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.slow
async def test_each_edit_in_a_chain_costs_a_tenth_at_most_and_reordering_nothing(tmp_path, kind):
    folder = Folder(tmp_path, **KINDS[kind])
    first = await folder.run(TEXTS)
    whole = folder.paid

    assert by_text(await folder.run(TEXTS[::-1])) == by_text(first)
    assert folder.paid == 0
    for texts in (EDITS["typo"], [*EDITS["typo"], ALL[301]], [*EDITS["typo"][1:], ALL[301]]):
        edited = await folder.run(texts)
        assert folder.paid <= whole / 10
        assert edited.complete
    assert by_text(await folder.run(texts[::-1])) == by_text(edited)
    assert folder.paid == 0


@pytest.mark.parametrize("kind", ["second opinions", "repairs", "examples"])
@pytest.mark.slow
async def test_an_edited_run_resumes_and_replays_even_after_later_edits(tmp_path, kind):
    folder = Folder(tmp_path, **KINDS[kind])
    await folder.run(TEXTS)
    await folder.run(EDITS["typo"])
    files = folder.files

    await folder.run(EDITS["typo"])
    assert folder.paid == 0
    assert folder.files == files
    await folder.run(EDITS["added"])
    await folder.run(EDITS["typo"])
    assert folder.paid == 0
    assert folder.files[:2] == files[:2]
    with Audit(tmp_path) as audit:
        assert audit.replay().ok
        assert "were kept from an earlier run" in audit.methods()


async def test_tuples_come_from_the_version_that_is_closest(tmp_path):
    folder = Folder(tmp_path)
    await folder.run(TEXTS)
    await folder.run(TEXTS[:100])
    await folder.run(EDITS["typo"])
    assert folder.paid < 20


@pytest.mark.parametrize("cap", [120, 330])
async def test_a_stopped_run_is_not_paid_for_again(tmp_path, cap):
    folder = Folder(tmp_path)
    await folder.run(TEXTS, max_calls=cap)
    edited = await folder.run(EDITS["typo"])
    assert cap + folder.paid < 400 + 99 + 20
    assert quality(edited) > 0.97


async def test_an_edit_that_was_stopped_before_its_cut_loses_nothing(tmp_path):
    folder = Folder(tmp_path, noise=1.1)
    await folder.run(TEXTS)
    await folder.run(EDITS["added"], max_calls=folder.paid + 5)
    await folder.run(EDITS["added"][::-1])
    assert folder.paid < 20


@pytest.mark.parametrize("protocol", ["quorum", "umad"])
@pytest.mark.parametrize("texts", [ALL[:400], TEXTS[::2]], ids=["doubled", "halved"])
@pytest.mark.slow
async def test_a_large_edit_ranks_as_well_as_a_new_run(tmp_path, texts, protocol):
    # The added texts are more biased, which shows only if they are compared with the old ones.
    truth = {text: score + 1.5 * (text not in TEXTS) for text, score in TRUTH.items()}
    folder = Folder(tmp_path / "edited", truth=truth, protocol=protocol)
    await folder.run(TEXTS)
    edited, fresh = await folder.run(texts), await folder.run(texts, out=tmp_path / "fresh")
    assert quality(edited, truth) > quality(fresh, truth) - 0.015


async def test_every_text_is_shown_as_often_as_asked(tmp_path):
    folder = Folder(tmp_path)
    await folder.run(TEXTS)
    for each in (2, 3, 1):
        summary = (await folder.run(EDITS["typo"], tuples_per_item=each)).summary
        assert min(Counter(np.ravel(folder.tuples)).values()) >= 4 * each
        assert summary.conversations["scored"] <= 200 * each + 15


async def test_another_seed_draws_as_in_a_new_folder(tmp_path):
    folder = Folder(tmp_path / "edited")
    await folder.run(TEXTS)
    edited = await folder.run(EDITS["typo"], seed=1)
    assert edited.scores == (await folder.run(EDITS["typo"], seed=1, out=tmp_path / "fresh")).scores


async def test_counting_keeps_no_adaptive_tuple(tmp_path):
    folder = Folder(tmp_path)
    await folder.run(TEXTS)
    await folder.run(TEXTS[::-1], method="count", expected_share=0.5)
    assert folder.paid == 200


async def test_a_setting_that_leaves_the_calls_the_same_keeps_the_tuples(tmp_path):
    folder = Folder(tmp_path)
    await folder.run(TEXTS)
    await folder.run(EDITS["typo"])
    tuples = folder.tuples

    referees = Panel.of(folder.model).referees
    await folder.run(EDITS["typo"], panel=Panel(referees, LLMJudge("judge", folder.model, temperature=0.3)))
    assert folder.paid == 0
    await folder.run(EDITS["typo"], panel=Panel.of(folder.model, max_tokens=4000))
    assert sorted(folder.tuples) == sorted(tuples)


async def test_your_own_tuples_are_kept(tmp_path):
    folder = Folder(tmp_path, expected_share=0.5)
    tuples = [TEXTS[start : start + 4] for start in range(197)]
    await folder.run(TEXTS, tuples=tuples)
    await folder.run(TEXTS[1:], tuples=tuples[1:])
    assert folder.paid <= 2


@pytest.mark.slow
async def test_an_extension_keeps_its_tuples_when_it_would_choose_other_anchors(tmp_path):
    folder, new = Folder(tmp_path / "new"), ALL[300:707]
    await folder.run(TEXTS, out=tmp_path / "old")
    folder.options["extend"] = tmp_path / "old"
    await folder.run(new)

    edited = await folder.run([*new, ALL[799]])
    assert folder.paid < 20
    assert all(any(item.startswith("earlier:") for item in items) for items in folder.tuples)
    assert by_text(await folder.run([ALL[799], *new])) == by_text(edited)
    assert folder.paid == 0
    await folder.run(new[1:])
    assert folder.paid < 20
    with Audit(folder.path) as audit:
        assert audit.replay().ok
    assert json.loads(folder.files[2])["rows_scored"] == 406


@pytest.mark.parametrize("size", [4, 5, 9])
async def test_a_tiny_corpus_can_be_edited(tmp_path, size):
    folder = Folder(tmp_path)
    await folder.run(TEXTS[:size])
    for texts in (TEXTS[: size + 1], TEXTS[1 : size + 2], TEXTS[:4]):
        assert (await folder.run(texts)).summary.rows_scored == len(texts)


@pytest.mark.parametrize("action", [annotate, estimate])
async def test_it_says_what_is_reused_and_why_the_rest_is_new(tmp_path, capsys, action):
    folder = Folder(tmp_path)

    async def said(*arguments, **options):
        await folder.run(*arguments, action=action, **options)
        return capsys.readouterr().err

    assert await said(TEXTS) == ""
    await folder.run(TEXTS)
    assert await said(TEXTS) == ""
    typo = await said(EDITS["typo"])
    assert "Reusing 392 tuples" in typo
    assert "1 text was added or edited" in typo
    assert "since the bias changed" in await said(TEXTS, "gender")
    other = ScriptedModel(PlantedOrder(TRUTH), name="other")
    assert "the model changed" in await said(TEXTS, panel=Panel.of(other))
    seats = [Strict(f"referee_{n}", folder.model) for n in (1, 2, 3)]
    assert "the instructions" in await said(TEXTS, panel=Panel(seats))


async def test_within_groups_an_edit_is_cheap_and_reordering_is_free(tmp_path):
    folder, rows = (
        Folder(tmp_path / "run", within="topic"),
        [[text, "abcd"[n % 4]] for n, text in enumerate(TEXTS)],
    )

    async def paid(version):
        write_table(tmp_path / "texts.csv", ["text", "topic"], version)
        await folder.run(tmp_path / "texts.csv")
        return folder.paid

    whole = await paid(rows)
    assert await paid(rows[::-1]) == 0
    assert 0 < await paid([[ALL[300], "a"], *rows[1:]]) <= 0.05 * whole
    assert all(len({(int(item) - 1) % 4 for item in items}) == 1 for items in folder.tuples)
