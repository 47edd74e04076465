"""Feedback on a classifier's reasons: a dialogue, a move at a time."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Self

from evenhand.agents.feedback.parser import Feedback, Parse
from evenhand.core.errors import InvalidReply, Refusal, RunStopped, UsageError
from evenhand.core.messages import Message
from evenhand.explainers.rationales.reasons import Case, Reasons
from evenhand.explainers.words import words_of
from evenhand.protocols.correcting import Move, Opening, ReadOnce, Showing, correct
from evenhand.protocols.engine import Engine, Outcome
from evenhand.protocols.engine.outcome import Question
from evenhand.runs.estimate import Estimate
from evenhand.runs.options import takes_keywords
from evenhand.runs.seats import describe_seat, model_of
from evenhand.transcript import Transcript
from evenhand.transcript.writer import wait_until_free
from evenhand.workflows.estimating import estimate_requests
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
        self.setup = Setup(classifier, self._options)
        self.rules = RuleBook(self._out)
        self._one_at_a_time = asyncio.Lock()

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
        async with self._one_at_a_time, self._writing():
            return self

    async def __aexit__(self, *_: object) -> None:
        async with self._one_at_a_time:
            agents = self.setup.agents
            for model in filter(None, [model_of(agents.parser), model_of(agents.explainer)]):
                await model.close()

    @property
    def run_id(self) -> str:
        """The id of its run in the transcript, once it is open."""
        return self._engine.run_id

    async def show(self, text: str) -> Showing:
        """Where the dialogue about a text stands."""
        async with self._one_at_a_time:
            return _showing(await self._pending(text))

    async def play(self, text: str, move: Move) -> Showing:
        """Make a move. One with no manner takes the chat's. After "done", the text starts afresh."""
        if "manner" not in move.model_fields_set:
            move = move.model_copy(update={"manner": self.setup.manner})
        self.setup.check_manner(move.manner.model_dump())
        async with self._one_at_a_time:
            pending = await self._pending(text)
            after = await self._advance(pending.item, (pending.questions[0], move))
            if move.action == "done":
                return _showing(pending)
            if move.action == "keep":
                self.rules.add(_showing(after).kept)
            return _showing(await self._pending(text, pending.item.number))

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
    async def _writing(self) -> AsyncIterator[Engine]:
        await wait_until_free(self._out)
        async with self._engine as engine:
            yield engine

    async def _pending(self, text: str, number: int = 1) -> Outcome[Opening, Reasons]:
        """The open dialogue about a text, with the rules as they are now."""
        if not words_of(text):
            raise UsageError("The text has no word; give a sentence or more.")
        while not (outcome := await self._advance(Opening(text=text, number=number))).questions:
            number += 1
        rules = tuple(rule.instruction for rule in self.rules)
        if rules == _showing(outcome).rules:
            return outcome
        move = Move(action="rules", instructions=rules, manner=self.setup.manner)
        return await self._advance(outcome.item, (outcome.questions[0], move))

    async def _advance(
        self, opening: Opening, *answers: tuple[Question, Message]
    ) -> Outcome[Opening, Reasons]:
        """Record any answers, and run the dialogue until it needs the person or has ended."""
        agents = replace(self.setup.agents, parser=ReadOnce(self.setup.agents.parser.name))
        async with self._writing() as engine:
            for answer in answers:
                await engine.answer(*answer)
            [outcome] = [each async for each in engine.map(partial(correct, agents=agents), [opening])]
        if outcome.status not in ("waiting", "done"):
            raise RunStopped(f"The dialogue could not go on ({outcome.error}); try again.")
        question = outcome.questions[0] if outcome.questions else None
        if question and isinstance(question.request, Feedback):
            return await self._advance(opening, (question, await self._parse(question.request)))
        return outcome

    async def _parse(self, feedback: Feedback) -> Parse:
        """Read feedback in a conversation of its own, so that the engine asks again if it failed before."""
        parser = self.setup.agents.parser
        try:
            async with self._writing() as engine:
                [outcome] = [
                    o async for o in engine.map(lambda t, f: t.ask(parser, f), [feedback], stage="parse")
                ]
        except (RunStopped, UsageError) as error:
            question = f"Nothing changed. {error} You can still mark words directly."
        else:
            if outcome.result:
                return outcome.result
            question = f"Nothing changed, since the parser's model failed ({outcome.error}). Send it again."
            if isinstance(outcome.error, InvalidReply | Refusal):
                question = f"That could not be read ({outcome.error}). Would you put it another way?"
        return Parse(words=(), labels=(), question=question)


def _showing(outcome: Outcome[Opening, Reasons]) -> Showing:
    showing = outcome.questions[0].request
    assert isinstance(showing, Showing)
    return showing
