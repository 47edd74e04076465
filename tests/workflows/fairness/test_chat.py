import json
from pathlib import Path

import pytest
from biographies import TEXT, interpret, interpreter, marker

from evenhand import Audit, CallFailed, FairChat, Instruction, Move, RunStopped, UsageError
from evenhand.testing import FakeProvider, ScriptedModel

IGNORE = Move(action="mark", instructions=(Instruction(target="scalpel", mark="High"),))


def say(feedback):
    return Move(action="feedback", feedback=feedback)


async def test_a_dialogue_is_recorded_resumed_and_undone(classifier, tmp_path):
    async with FairChat(classifier, out=tmp_path, model=interpreter(), marker=marker()) as chat:
        first = await chat.show(TEXT)
        second = await chat.play(TEXT, say("her name and scalpel say nothing about her job"))
    assert second.before == first.reasons and "scalpel" not in second.reasons.rationale
    assert list(map(str, second.instructions)) == ["ignore <name>", "ignore scalpel"]

    async with FairChat(classifier, out=tmp_path, model=(model := interpreter()), marker=marker()) as chat:
        assert await chat.texts() == [TEXT] and await chat.show(TEXT) == second and model.calls == []
        assert (await chat.play(TEXT, Move(action="undo"))).reasons == first.reasons
        assert "nothing to undo" in (await chat.play(TEXT, Move(action="undo"))).question
        await chat.play(TEXT, IGNORE)
        await chat.play(TEXT, Move(action="done"))
        assert await chat.texts() == [] and await chat.show(TEXT) == first

    with Audit(tmp_path) as audit:
        [hit] = audit.search('"say nothing"', stage="correct")
        assert {"person", "parser", "explainer"} <= {turn.agent for turn in audit.read(hit.entry).turns}
        assert audit.verify().ok


async def test_a_move_that_cannot_be_understood_gets_a_question(classifier, tmp_path):
    async with FairChat(classifier, out=tmp_path, model=ScriptedModel(lambda _: "no")) as chat:
        assert "another way" in (await chat.play(TEXT, say("hm"))).question
        absent = Move(action="mark", instructions=(Instruction(target="piano", mark="High"),))
        assert "no 'piano'" in (await chat.play(TEXT, absent)).question
        assert (await chat.play(TEXT, IGNORE)).question is None


async def test_a_chat_model_can_pick_both_rationales_for_the_same_predictor(classifier, tmp_path):
    model = ScriptedModel(
        lambda _: json.dumps({"task": ["the Scalpel", "she", "invented"], "bias": ["Ada", "she"]})
    )
    async with FairChat(classifier, out=tmp_path, model=model, rationales="llm") as chat:
        reasons = (await chat.show(TEXT)).reasons
        assert (reasons.rationale, reasons.label) == (["the", "scalpel"], "surgeon")
        assert (await chat.play(TEXT, IGNORE)).reasons.rationale == ["the"]
    with pytest.raises(UsageError, match="no hidden states"):
        FairChat(classifier, rationales="llm", update="gradient")


async def test_a_chat_lists_only_its_own_open_texts(classifier, tmp_path):
    model = ScriptedModel(lambda _: json.dumps({"task": ["scalpel"], "bias": ["she"]}))
    other = f"{TEXT} She teaches too."
    async with (
        FairChat(classifier, out=tmp_path) as first,
        FairChat(classifier, out=tmp_path, model=model, rationales="llm") as second,
    ):
        await first.show(TEXT)
        await second.show(other)
        assert first.open_texts() == [TEXT]
        assert second.open_texts() == [other]
        await second.play(TEXT, Move(action="done"))
        assert first.open_texts() == [TEXT]
        await first.show(other)
        assert first.open_texts() == [other, TEXT]
        assert second.open_texts() == [other]


async def test_a_chat_with_another_marker_is_another_run(classifier, tmp_path):
    async with FairChat(classifier, out=tmp_path, marker=marker()) as chat:
        await chat.show(TEXT)
    async with FairChat(classifier, out=tmp_path) as chat:
        assert chat.open_texts() == []


def test_the_terminal(classifier, tmp_path):
    from typer.testing import CliRunner

    from evenhand.cli import app

    def chat(*lines):
        command = [
            "fair",
            "chat",
            "--classifier",
            classifier,
            "--out",
            tmp_path,
            "--model",
            "m",
            "--base-url",
            provider.url,
        ]
        result = CliRunner().invoke(
            app, list(map(str, command)), input="\n".join(lines) + "\n", catch_exceptions=False
        )
        assert result.exit_code == 0
        return result.stdout

    with FakeProvider(interpret) as provider:
        said = chat(
            f"{TEXT} [red]\x1b[2J", "scalpel should not count", "/keep", "/allow", "/what", "/ignore piano"
        )
        assert "[red]\\x1b[2J" in said and "Rule 1: ignore scalpel" in said and "Name the words" in said
        resumed, unkept, undone = chat("/undo", "/undo", "/quit").split("> ")[:3]
    assert "No longer kept as rules: ignore scalpel" in unkept
    assert "Correction: ignore scalpel" in resumed and "Correction" not in undone


@pytest.mark.parametrize("error", [RunStopped("It is down."), UsageError("It is down.")])
async def test_the_dialogue_goes_on_while_the_chat_model_is_down(classifier, tmp_path, error):
    async with FairChat(classifier, out=tmp_path, model=ScriptedModel(lambda _: error)) as chat:
        assert "It is down." in (await chat.play(TEXT, say("not scalpel"))).question
        marked = await chat.play(TEXT, IGNORE)
        assert "scalpel" not in marked.reasons.rationale
    async with FairChat(classifier, out=tmp_path, model=interpreter()) as chat:
        assert await chat.show(TEXT) == marked
        assert (await chat.play(TEXT, say("not scalpel"))).question is None


async def test_the_same_chat_recovers_when_the_model_is_back(classifier, tmp_path):
    model = ScriptedModel([RunStopped("It is down."), json.dumps({"task": ["scalpel"], "bias": []})])
    async with FairChat(classifier, out=tmp_path, model=model, rationales="llm") as chat:
        with pytest.raises(RunStopped):
            await chat.show(TEXT)
        assert (await chat.show(TEXT)).reasons.rationale == ["scalpel"]


async def test_another_chat_model_does_not_reread_earlier_feedback(classifier, tmp_path):
    async with FairChat(classifier, out=tmp_path, model=interpreter()) as chat:
        await chat.play(TEXT, say("not scalpel"))
        last = await chat.play(TEXT, say("not town"))
    other = ScriptedModel([], name="other")
    async with FairChat(classifier, out=tmp_path, model=other, shots=5) as chat:
        assert await chat.show(TEXT) == last and other.calls == []


async def test_feedback_that_failed_is_asked_again_after_a_restart(classifier, tmp_path):
    model = ScriptedModel(
        [CallFailed("400"), interpret({"messages": [{"content": "Things: scalpel; anything else"}]})]
    )
    for is_applied in (False, True):
        async with FairChat(classifier, out=tmp_path, model=model) as chat:
            assert bool((await chat.play(TEXT, say("not scalpel"))).instructions) == is_applied


def test_predicting_in_another_folder_names_the_way_to_the_rules(cli, classifier):
    Path("bios.txt").write_text(TEXT)
    cli("fair", "rules", "add", "scalpel")
    predict = ["fair", "predict", "bios.txt", "--classifier", classifier, "--out", "other"]
    assert "add --rules runs/fair" in cli(*predict).stderr
    assert "(ignore scalpel) fired on 1" in cli(*predict, "--rules", "runs/fair").stdout
    assert "no rules in nowhere" in cli(*predict, "--rules", "nowhere").stderr
