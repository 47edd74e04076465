"""Pilots, whole documents, a score for each referee, and more data on an old scale."""

import shutil
from random import Random

import numpy as np
import pytest
from panels import NoisyReader, comparers

from evenhand import Audit, LLMJudge, Panel, Price, UsageError, annotate_sync, estimate_sync
from evenhand.agents.panel.reader import ReadingReferee
from evenhand.agents.panel.referee import ComparingReferee
from evenhand.core.calls import Reply
from evenhand.testing import PlantedOrder, ScriptedModel
from evenhand.testing.simulation import true_scores
from evenhand.web.snapshots import Snapshot

RANDOM = Random(0)
OLD = {f"Old text number {n}.": RANDOM.gauss() for n in range(200)}
NEW = {f"New text number {n}.": RANDOM.gauss(1) for n in range(60)}


def panel(day=0, truths=(OLD | NEW,) * 2):
    models = [
        ScriptedModel(PlantedOrder(truth, noise=0.5, seed=f"{day} {n}"), price=Price(1, 2))
        for n, truth in enumerate(truths)
    ]
    return Panel([ComparingReferee(f"r{n}", model) for n, model in enumerate(models)])


def run(texts, out, seats=None, **options):
    return annotate_sync(texts, "political", out=out, panel=seats or panel(), progress=False, **options)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return run(list(OLD), tmp_path_factory.mktemp("old"))


def test_a_pilot_projects_the_whole(old, tmp_path):
    pilot, again = (run(list(OLD), tmp_path, sample=50) for _ in range(2))
    assert (
        pilot.summary.rows == 50 and pilot.scores == again.scores and "all 200 distinct texts" in str(pilot)
    )
    assert again.summary.pilot.cost == pytest.approx(sum(line.cost for line in old.summary.spending), rel=0.1)
    assert {s.text for s in run(list(OLD), tmp_path, sample=50, seed=1).scores} != {
        s.text for s in pilot.scores
    }


def test_documents_are_scored_by_sentence(tmp_path, rows):
    ranked = sorted(OLD, key=OLD.get)
    documents = [" ".join(ranked[:12]), "", "  ".join(ranked[-12:]), ranked[20]]
    (tmp_path / "in.csv").write_text(
        "id,text,start\n" + "".join(f"d{n},{text},x\n" for n, text in enumerate(documents))
    )
    run(tmp_path / "in.csv", out := tmp_path / "out", split="sentences", id_column="id", expected_share=0.48)
    sentences, (low, blank, high, single) = rows(out / "scores.csv"), rows(out / "documents.csv")
    assert len(sentences) == 26 and sentences[0]["start_input"] == "x"
    for row in sentences:
        assert documents[int(row["source_row"]) - 1][int(row["start"]) : int(row["end"])] == row["text"]
    own = [float(row["bias_score"]) for row in sentences if row["id"] == "d2"]
    assert float(high["bias_mean"]) == pytest.approx(np.mean(own), abs=1e-4)
    assert float(low["bias_mean"]) < float(low["bias_high"]) < 0 < float(high["bias_low"])
    assert (low["share_biased"], high["share_biased"], blank["sentences"], blank["bias_mean"]) == (
        "0.0",
        "1.0",
        "0",
        "",
    )
    assert float(single["bias_low"]) < float(single["bias_mean"]) < float(single["bias_high"])
    with Audit(out) as audit:
        assert audit.replay().files["documents.csv"] == "matches"


def test_with_all_votes_a_contrary_referee_shows(tmp_path, rows):
    texts = list(OLD)[:40]
    seats = panel(truths=(OLD, OLD, {text: -score for text, score in OLD.items()}))
    summary = run(texts, tmp_path, seats, all_vote=True).summary
    assert [referee.votes for referee in summary.trust.referees] == [80] * 3
    assert summary.between_referees["r0 and r1"] > 0.7 and summary.between_referees["r0 and r2"] < -0.7
    own = [float(row["bias_score_r2"]) for row in rows(tmp_path / "scores.csv")]
    assert np.corrcoef(own, [OLD[text] for text in texts])[0, 1] < -0.7
    with Audit(tmp_path) as audit:
        assert audit.replay().ok


def test_new_texts_land_on_the_old_scale_and_old_ones_stay(old, tmp_path):
    earlier = shutil.copytree(old.files[0].parent, tmp_path / "old")
    before = {path.name: path.read_bytes() for path in earlier.iterdir()}
    seats, texts = panel(day=1), [*list(OLD)[:30], *NEW]
    expected = estimate_sync(texts, "political", panel=seats, extend=earlier)
    extended = run(texts, tmp_path / "new", seats, extend=earlier)
    assert [row[:4] for row in extended.scores[:30]] == [row[:4] for row in old.scores[:30]]
    assert extended.summary.cut.score == old.summary.cut.score
    errors = [each.bias_score for each in extended.scores[30:]] - true_scores(
        np.array(list(NEW.values())), 0.5
    )
    assert abs(errors.mean()) < 0.1 and abs(errors).mean() < 0.2
    assert extended.summary.drift.warnings == [] and extended.summary.drift.asked == 120
    assert expected.calls == pytest.approx(sum(line.calls for line in extended.summary.spending), rel=0.1)
    assert {name: (earlier / name).read_bytes() for name in before} == before

    seats = panel(day=1)
    assert run(texts, tmp_path / "new", seats, extend=earlier).scores == extended.scores
    assert seats.referees[0].model.calls == []
    shutil.rmtree(earlier)
    with Audit(tmp_path / "new") as audit:
        assert {row.text for row in Snapshot.take(audit, None).ranked()} == set(texts)
        assert audit.replay().ok and "anchor from an earlier run" in audit.methods()


@pytest.mark.parametrize("count", [0, 1])
def test_an_extension_by_next_to_nothing(old, tmp_path, count):
    extended = run([*list(OLD)[:2], *list(NEW)[:count]], tmp_path, extend=old.files[0].parent)
    assert extended.complete and extended.summary.rows_scored == 2 + count


def test_a_changed_referee_sets_off_the_drift_warning(old, tmp_path):
    confused = {text: score + 2 * RANDOM.gauss() for text, score in (OLD | NEW).items()}
    seats = panel(1, (OLD | NEW, confused))
    script = PlantedOrder(OLD | NEW, noise=0.5)
    seats.referees[0].model = ScriptedModel(lambda call: Reply(script(call), "scripted-v2"))
    drifted, renamed = run(list(NEW)[:8], tmp_path, seats, extend=old.files[0].parent).summary.drift.warnings
    assert (
        drifted.startswith("r1 has drifted")
        and renamed == "r0 now answers as scripted-v2, and did as scripted."
    )


def test_another_protocol_or_judge_is_warned_of(old, tmp_path):
    seats = Panel(panel().referees, LLMJudge("judge", ScriptedModel(PlantedOrder(OLD | NEW))))
    texts, earlier = list(NEW)[:8], old.files[0].parent
    protocol, judge = run(texts, tmp_path, seats, extend=earlier, protocol="debate").summary.drift.warnings
    assert "protocol was quorum" in protocol and "seat judge" in judge
    assert run(texts, tmp_path, extend=earlier, all_vote=True).summary.drift.warnings == []


def test_an_extension_does_not_borrow_the_earlier_reliability(old, tmp_path):
    thin = run(list(NEW)[:9], tmp_path / "a", extend=old.files[0].parent, tuples_per_item=0.3)
    assert thin.summary.trust.reliability < old.summary.trust.reliability - 0.15
    stopped = run(list(NEW), tmp_path / "b", extend=old.files[0].parent, max_calls=5)
    assert stopped.summary.trust.reliability is None


def test_readers_are_not_said_to_chat_or_to_be_rechecked(tmp_path):
    seats = Panel([ReadingReferee(NoisyReader(name, OLD | NEW, 0.3)) for name in "ab"])
    run(list(OLD)[:20], tmp_path / "old", seats, expected_share=0.3)
    run(list(NEW)[:5], tmp_path / "new", seats, extend=tmp_path / "old")
    with Audit(tmp_path / "new") as audit:
        said = audit.methods()
    assert "scored each text alone" in said and "only seats and versions" in said
    assert not any(claim in said for claim in ("chat referee", "no sign of drift", "split-half"))


@pytest.mark.parametrize(
    ("options", "fact"),
    [
        ({"protocol": "direct"}, "with 1 referee ("),
        ({"protocol": "umad"}, "Gu et al.'s rule"),
        ({"all_vote": True}, "own scores was"),
        ({"split": "sentences", "sample": 6}, "a random sample of documents"),
    ],
)
def test_methods_describe_what_was_done(tmp_path, options, fact):
    run(list(OLD)[:8], tmp_path, Panel.of(ScriptedModel(PlantedOrder(OLD))), **options)
    with Audit(tmp_path) as audit:
        assert fact in audit.methods()


def test_methods_give_a_debates_later_prompt(tmp_path):
    run(list(OLD)[:8], tmp_path, protocol="debate")
    with Audit(tmp_path) as audit:
        assert "Change your picks only" in audit.methods()


def test_mistakes_in_extending(old, tmp_path):
    earlier = old.files[0].parent
    for message, options in {
        "a new folder": {"out": earlier},
        "--tuple-size 4": {"tuple_size": 3},
        "keeps the earlier scale and cut": {"expected_share": 0.2},
        "no transcript.sqlite": {"extend": tmp_path},
    }.items():
        with pytest.raises(UsageError, match=message):
            run(list(NEW), **{"out": tmp_path / "new", "extend": earlier} | options)


def test_methods_come_from_the_transcript_alone(old, tmp_path, cli):
    shutil.copy(old.files[-1], tmp_path)
    said = cli("audit", "methods", tmp_path).stdout
    with Audit(tmp_path) as audit:
        digest = audit.transcript.last()[1]
    paragraph = said.split("\n\n")[1]
    facts = [
        "200 texts",
        "400 tuples of 4",
        "not in which direction",
        digest,
        "499 calls",
        f"{old.summary.cut.score:+.2f}",
    ]
    assert [fact for fact in facts if fact not in paragraph] == []
    assert (
        "A call of r0, r1:" in said
        and "You are a rater" in said
        and "- Marley" in said
        and "- Orme" not in said
    )


async def test_only_referees_get_a_column_of_scores(run, rows):
    planted = PlantedOrder.normal(12)
    annotation = await run(planted, comparers(planted.truth, 2, 2, 2), all_vote=True, protocol="debate")
    columns = [name for name in rows(annotation.files[0])[0] if name.startswith("bias_score_")]
    assert columns == ["bias_score_referee_0", "bias_score_referee_1", "bias_score_referee_2"]


def test_votes_extend_the_scale_of_a_single_reader(tmp_path):
    old, new = list(OLD)[:35], list(OLD)[35:50]
    run(old, tmp_path / "old", Panel([ReadingReferee(NoisyReader("a", OLD, 0.2))]))
    added = run(new, tmp_path / "new", extend=tmp_path / "old")
    assert added.summary.rows_biased == pytest.approx(sum(OLD[text] > 0 for text in new), abs=2)
