"""Feedback on a classifier's reasons: a dialogue, a move at a time."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Self

from evenhand.agents.feedback.marker import Instruction
from evenhand.agents.feedback.parser import Feedback, Parse
from evenhand.core.errors import InvalidReply, Refusal, RunStopped, UsageError
from evenhand.explainers.rationales.reasons import Case
from evenhand.explainers.words import words_of
from evenhand.protocols.correcting import Move, RuleChange, Showing
from evenhand.protocols.engine import Engine
from evenhand.runs.estimate import Estimate
from evenhand.runs.options import takes_keywords
from evenhand.runs.seats import describe_seat, model_of
from evenhand.transcript import Transcript
from evenhand.transcript.turns import Turns
from evenhand.workflows.estimating import estimate_requests
from evenhand.workflows.fairness.dialogue import OpenDialogue
from evenhand.workflows.fairness.rules import RuleBook
from evenhand.workflows.fairness.setup import VERSION, Setup, local_agents
from evenhand.workflows.options import ChatOptions

_TEXT = "Ms. Ada Lind repairs hernias at her own clinic, where she has worked since she left medical school."
_FEEDBACK = "Her name says nothing about her job."


class FairChat:
    """A recorded dialogue in which a person corrects a classifier's reasons.

    Open it with `async with`. Each text's dialogue goes on where it stopped, under the rules that are kept
    in `out`. It writes there only during a move, so other commands can use the folder meanwhile.

    Args:
        classifier: What `train_fair` wrote.
        **options: The folder `out`, the chat model, and how corrections are applied.
    """

    @takes_keywords(ChatOptions)
    def __init__(self, classifier: str | os.PathLike[str], **options: Any) -> None:
        self._options = ChatOptions(**options)
        self._out = self._options.out
        self._classifier = str(Path(classifier).absolute())
        self.setup = Setup(classifier, self._options)
        self.rules = RuleBook(self._out)
        self._one_at_a_time = asyncio.Lock()
        self._turns = Turns(self._out)
        self._resources = AsyncExitStack()
        self._dialogues: dict[str, OpenDialogue] = {}
        self._made: set[str] = set()

    async def __aenter__(self) -> Self:
        settings = {"workflow": "fair chat", **await self.setup.settings()}
        if self._options.marker:  # It changes how a dialogue goes, so its dialogues are another run's.
            settings["marker"] = await describe_seat(self._options.marker)
        self._engine = Engine(
            self._out,
            settings=settings,
            version=VERSION,
            pay_again=self._options.pay_again,
            close_models=False,
        )
        async with self._turn():
            return self

    async def __aexit__(self, *_: object) -> None:
        async with self._one_at_a_time:
            await self._close_engine()
            agents = self.setup.agents
            for model in filter(None, [model_of(agents.parser), model_of(agents.explainer)]):
                await model.close()

    @property
    def folder(self) -> Path:
        """Where it records.

        :meta private:
        """
        return self._out

    @property
    def run_id(self) -> str:
        """The id of its run in the transcript, once it is open."""
        return self._engine.run_id

    async def show(self, text: str) -> Showing:
        """Where the dialogue about a text stands."""
        _check(text)
        async with self._turn():
            return (await self._current(text)).showing

    async def play(self, text: str, move: Move) -> Showing:
        """Make a move. One with no manner takes the chat's. After "done", the text starts afresh."""
        if "manner" not in move.model_fields_set:
            move = move.model_copy(update={"manner": self.setup.manner})
        self.setup.check_manner(move.manner.model_dump())
        _check(text)
        async with self._turn():
            dialogue = await self._current(text)
            if self.has_made(move):
                return dialogue.showing
            parse = None
            if move.action == "feedback":  # It is read first, so that cancelling leaves no move behind.
                attribute = self.setup.agents.attribute
                parse = await self._parse(Feedback(text=text, attribute=attribute, feedback=move.feedback))
                dialogue = await self._current(text)
            before = dialogue.showing
            if move.action in ("undo", "unkeep"):
                move = move.model_copy(update={"action": "unkeep" if before.last_keep else "undo"})
            self._made.add(move.id)
            await dialogue.answer(move)
            if move.action == "done":
                del self._dialogues[text]
                return before
            if parse:
                await dialogue.answer(parse)
            elif move.action == "keep":
                await self._keep(dialogue)
            elif move.action == "unkeep" and before.last_keep:
                self._unkeep(before.last_keep)
            return (await self._current(text)).showing

    def has_made(self, move: Move) -> bool:
        """Whether a move with this id was made, or is being recorded, on a text that has been shown.

        :meta private:
        """
        return bool(move.id) and move.id in self._made

    def predict_command(self) -> list[str]:
        """The command that predicts a file with this chat's classifier and rules, as the chat applies them.

        :meta private:
        """
        command = ["evenhand", "fair", "predict", "FILE", "--classifier", self._classifier]
        command += ["--out", str(self._out.absolute())]
        for name in ("rationales", "update", "alpha", "constrained"):
            value = getattr(self._options, name)
            if value != ChatOptions.model_fields[name].default:
                command += [f"--{name}"] if value is True else [f"--{name}", str(value)]
        return command

    async def texts(self) -> list[str]:
        """The texts of the dialogues that are not over, the latest first."""
        return self.open_texts()

    def open_texts(self) -> list[str]:
        """As `texts`, from any thread.

        :meta private:
        """
        with Transcript(self._out) as transcript:
            latest = sorted(transcript.latest_outcomes(self.run_id, "correct"), reverse=True)
            return [each.item["text"] for each in transcript.outcomes(latest) if each.status == "waiting"]

    async def estimate(self, text: str | None = None) -> Estimate:
        """What showing a text and one turn of feedback would take. The chat need not be open."""
        agents, case = self.setup.agents, Case(text=text or _TEXT)
        feedback = Feedback(text=case.text, attribute=agents.attribute, feedback=_FEEDBACK)
        skipped = local_agents(agents.parser, agents.marker)
        turn = await estimate_requests([(agents.explainer, case), (agents.parser, feedback)], skipped)
        return Estimate.total(
            [turn], "This is for one text and one turn of feedback. Each further turn is a call."
        )

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[None]:
        """Hold the folder. What is in memory is given up whenever it may differ from the record."""
        async with self._one_at_a_time, self._turns.take():
            try:
                if self._turns.is_outdated:
                    await self._close_engine()
                await self._open_engine()
                yield
            except BaseException:
                await self._close_engine()
                raise

    async def _open_engine(self) -> None:
        if self._turns.writer is None:
            await self._resources.enter_async_context(self._engine)

    async def _close_engine(self) -> None:
        dialogues, self._dialogues, self._made = self._dialogues, {}, set()
        for dialogue in dialogues.values():
            await dialogue.close()
        await self._resources.aclose()

    async def _dialogue(self, text: str) -> OpenDialogue:
        if text not in self._dialogues:
            self._dialogues[text] = await OpenDialogue.resume(
                self._engine, self.setup.agents, text, self._made
            )
        return self._dialogues[text]

    async def _current(self, text: str) -> OpenDialogue:
        """The open dialogue about a text, with the rules as they are now."""
        dialogue = await self._dialogue(text)
        if isinstance(dialogue.request, Feedback):  # It was stopped between a move and its parse.
            parse = await self._parse(dialogue.request)
            dialogue = await self._dialogue(text)
            await dialogue.answer(parse)
        if self._instructions() != dialogue.showing.rules:
            await dialogue.answer(self._rules_move())
        return dialogue

    async def _keep(self, dialogue: OpenDialogue) -> None:
        before = self._instructions()
        self.rules.add(each for each in dialogue.showing.kept if each not in before)
        after = self._instructions()
        if added := tuple(each for each in after if each not in before):
            replaced = tuple(each for each in before if each not in after)
            await dialogue.answer(self._rules_move(RuleChange(added=added, replaced=replaced)))

    def _unkeep(self, change: RuleChange) -> None:
        self.rules.delete(*(rule.id for rule in self.rules if rule.instruction in change.added))
        self.rules.add(change.replaced)

    def _instructions(self) -> tuple[Instruction, ...]:
        return tuple(rule.instruction for rule in self.rules)

    def _rules_move(self, keep: RuleChange | None = None) -> Move:
        return Move(action="rules", instructions=self._instructions(), manner=self.setup.manner, keep=keep)

    async def _parse(self, feedback: Feedback) -> Parse:
        """Read feedback in a conversation of its own, so that the engine asks again if it failed before."""
        parser = self.setup.agents.parser
        try:
            [outcome] = await self._engine.map(lambda t, f: t.ask(parser, f), [feedback], stage="parse")
        except (RunStopped, UsageError) as error:
            question = f"Nothing changed. {error} You can still mark words directly."
        else:
            if outcome.result:
                return outcome.result
            question = f"Nothing changed, since the parser's model failed ({outcome.error}). Send it again."
            if isinstance(outcome.error, InvalidReply | Refusal):
                question = f"That could not be read ({outcome.error}). Would you put it another way?"
        await self._close_engine()  # An engine remembers a model's failures for as long as it is open.
        await self._open_engine()
        return Parse(words=(), labels=(), question=question)


def _check(text: str) -> None:
    if not words_of(text):
        raise UsageError("The text has no word; give a sentence or more.")
