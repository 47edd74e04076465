import json
import re
from pathlib import Path

import pytest

from evenhand import Audit, Refusal, Task, UsageError, annotate, export_for_coding, validate, write_report
from evenhand.corpus import write_table
from evenhand.testing import FakeProvider, PlantedOrder, ScriptedModel

PLANTED = PlantedOrder.normal(12, noise=0.8)
TEXTS = PLANTED.texts
CODEBOOK = '# Rules\n\nA {text} with {braces}, 100% "quoted" and naïve.\n  - An indented line'
TASK = Task(name="formality", description="How formal it is.", most="stiff", least="chatty")


@pytest.fixture
def model():
    return ScriptedModel(PLANTED)


@pytest.fixture
def corpus(tmp_path):
    """Three questions. The last has the first one's answers again."""
    rows = [[f"t{n}", text, f"Question {n // 4}?"] for n, text in enumerate([*TEXTS[:8], *TEXTS[:4]])]
    write_table(tmp_path / "answers.csv", ["id", "text", "question"], rows)
    return tmp_path / "answers.csv"


def prompts(model):
    return [call.messages[-1]["content"] for call in model.calls]


def tuples_asked(model):
    found = (re.findall(r'^[A-D]: "(.*)"$', prompt, re.MULTILINE) for prompt in prompts(model))
    return {frozenset(texts) for texts in found if texts}


@pytest.mark.parametrize("protocol", ["quorum", "umad", "debate", "discussion", "direct"])
async def test_every_call_opens_with_the_codebook_and_the_task_and_none_speaks_of_bias(
    tmp_path, model, protocol
):
    (codebook := tmp_path / "codebook.md").write_text(CODEBOOK, "utf-8-sig", newline="\r\n")
    annotation = await annotate(
        TEXTS, task=TASK, codebook=codebook, model=model, protocol=protocol, out=tmp_path
    )
    assert annotation.complete
    assert all(CODEBOOK in call.messages[0]["content"] for call in model.calls)
    assert all("Least: chatty" in call.messages[0]["content"] for call in model.calls)
    assert not any("bias" in json.dumps(call.messages) for call in model.calls)


async def test_the_outputs_follow_the_task(tmp_path, model, rows):
    (codebook := tmp_path / "codebook.md").write_text(CODEBOOK, "utf-8")
    options = {"task": TASK, "codebook": codebook, "all_vote": True, "split": "sentences"}
    annotation = await annotate(TEXTS, model=model, out=tmp_path, **options)
    columns = [*rows(tmp_path / "scores.csv")[0], *rows(tmp_path / "documents.csv")[0]]
    with Audit(tmp_path) as audit:
        methods, replay = audit.methods(), audit.replay()
    assert {"formality_score", "formality_high", "formality_score_referee_1", "formality_mean"} <= {*columns}
    assert (
        "bias" not in " ".join([*columns, str(annotation.summary), methods.split("## Appendix")[0]]).lower()
    )
    assert CODEBOOK in methods
    assert "High in formality" in write_report(tmp_path).read_text()
    assert replay.ok


def test_a_config_gives_a_task_personas_and_advisers(cli):
    Path("texts.txt").write_text("\n".join(TEXTS))
    with FakeProvider(PLANTED) as provider:
        Path("study.toml").write_text(
            f'task.name = "formality"\nendpoints.m = {{ name = "m", base_url = "{provider.url}" }}\n'
            'referees = [{ model = "m", persona = "You are a lawyer." }, { model = "m" }]\n'
            'advisers = [{ model = "m", persona = "Argue the opposite." }]\n'
        )
        result = cli(
            "annotate",
            "texts.txt",
            "--config",
            "study.toml",
            "--protocol",
            "discussion",
            "--language",
            "French",
        )
    systems = {request["messages"][0]["content"] for request in provider.requests}
    assert result.exit_code == 0
    assert all("in French" in system for system in systems)
    assert sum("You are a lawyer." in system for system in systems) == 2  # As a referee, and as a rater.
    assert sum("Argue the opposite." in system for system in systems) == 1


@pytest.mark.parametrize("models", [[], ["--reply-tokens", "99"]])
def test_a_config_with_only_a_task_goes_with_a_model(cli, models, rows):
    Path("texts.txt").write_text("\n".join(TEXTS))
    Path("task.toml").write_text('task.name = "formality"')
    with FakeProvider(PLANTED) as provider:
        cli(
            "annotate",
            "texts.txt",
            "--config",
            "task.toml",
            "--model",
            "m",
            "--base-url",
            provider.url,
            *models,
        )
    assert "formality_score" in rows("runs/texts/scores.csv")[0]


@pytest.mark.parametrize("names", [["t0", "t1", "t2", "t4", "t5"], [*TEXTS[:3], *TEXTS[4:6]]])
async def test_exactly_the_users_tuples_are_asked_even_after_a_refusal(tmp_path, corpus, names):
    model = ScriptedModel(lambda call: Refusal("No.") if TEXTS[5] in str(call.messages) else PLANTED(call))
    write_table(
        tuples := tmp_path / "tuples.csv", ["Item1", "Item2", "Item3"], [names[:3], names[1:4], names[2:]]
    )
    await annotate(corpus, "political", id_column="id", tuples=tuples, model=model, out=tmp_path)
    assert tuples_asked(model) == {
        frozenset(TEXTS[n] for n in row) for row in ((0, 1, 2), (1, 2, 4), (2, 4, 5))
    }


@pytest.mark.parametrize(
    ("row", "message"),
    [("t1,t99", "Row 2 .* 't99', which matches no id"), ("t0,t8", "same text twice"), ("t0,", "blank item")],
)
async def test_a_bad_tuple_is_named_with_its_row(tmp_path, corpus, model, row, message):
    (tuples := tmp_path / "tuples.csv").write_text(f"Item1,Item2\nt0,t1\n{row}\n")
    with pytest.raises(UsageError, match=message):
        await annotate(corpus, "political", id_column="id", tuples=tuples, model=model, out=tmp_path)


async def test_groups_that_never_meet_are_reported(tmp_path, model):
    annotation = await annotate(
        TEXTS[:8], "political", tuples=[TEXTS[:4], TEXTS[4:8]], model=model, out=tmp_path
    )
    assert "2 groups that are never compared" in str(annotation)


@pytest.mark.parametrize("options", [[], ["--texts"]])
async def test_an_exported_design_is_asked_as_it_is(cli, corpus, model, rows, options):
    cli("design", corpus, "--tuples-per-item", 1, *options)
    await annotate(corpus, "political", tuples="tuples.csv", model=model, out="out")
    names = dict(zip(TEXTS if options else map(str, range(1, 13)), TEXTS, strict=True))
    assert tuples_asked(model) == {frozenset(map(names.get, row.values())) for row in rows("tuples.csv")}


async def test_within_compares_answers_to_one_question_and_shows_it(tmp_path, corpus, model, rows):
    options = {"within": "question", "context_column": "question", "id_column": "id"}
    annotation = await annotate(corpus, "political", model=model, out=tmp_path, **options)
    assert tuples_asked(model) == {frozenset(TEXTS[:4]), frozenset(TEXTS[4:8])}
    assert {tuple(re.findall(r"Question \d", prompt)) for prompt in prompts(model)} == {
        (f"Question {n}",) for n in range(3)
    }
    assert [score.text for score in annotation.scores] == [*TEXTS[:8], *TEXTS[:4]]
    assert {row["BestItem"] for row in rows(tmp_path / "judgements.csv")} & {"t8", "t9", "t10", "t11"}
    assert annotation.summary.cut.score is None
    with Audit(tmp_path) as audit:
        assert audit.replay().ok


async def test_each_text_has_its_own_context_through_to_validation(tmp_path, corpus, model, rows):
    await annotate(corpus, "political", context_column="question", model=model, out=tmp_path)
    sheet = rows(export_for_coding(tmp_path))
    labelled = ([row["text"], row["question"], PLANTED.truth[row["text"]]] for row in sheet)
    write_table(tmp_path / "gold.csv", ["text", "question", "label"], labelled)
    assert all("Question" in prompt for prompt in prompts(model))
    assert validate(tmp_path, tmp_path / "gold.csv").table.rows[0][1] == 12
    assert "Question 2?" in write_report(tmp_path).read_text()
