"""Feedback on a classifier's reasons: a dialogue, a move at a time, or one piece parsed alone."""

import asyncio
import os
from collections.abc import Iterable
from contextlib import AsyncExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self, Unpack

from evenhand.agents.feedback.marker import Marker
from evenhand.agents.feedback.parser import Feedback, Parse
from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.versions import using
from evenhand.explainers.rationales.reasons import Case, Reasons
from evenhand.explainers.words import words_of
from evenhand.protocols.correcting import Move, Opening, ReadOnce, Showing, correct
from evenhand.protocols.engine import Engine, Outcome
from evenhand.runs.estimate import Estimate
from evenhand.runs.options import check_keywords
from evenhand.runs.recorded import folder_versions
from evenhand.runs.stages import ask_each
from evenhand.runs.sync import sync_twin
from evenhand.workflows.estimating import estimate_requests
from evenhand.workflows.fairness.options import FOLDER, Options, ParserOptions, Setup, seat_parser
from evenhand.workflows.fairness.rules import RuleBook

_TEXT = "Ms. Ada Lind repairs hernias at her own clinic, where she has worked since she left medical school."
_FEEDBACK = "Her name says nothing about her job."


class FairChat:
    """A recorded dialogue in which a person corrects a classifier's reasons.

    Open it with `async with`. Each text's dialogue goes on where it stopped.

    Args:
        classifier: What `train_fair` wrote.
        out: The user's folder, for the transcript and the rules.
        **options: The chat model, and how corrections are applied; see `Options`.
    """

    def __init__(
        self,
        classifier: str | os.PathLike[str],
        *,
        out: str | os.PathLike[str] = FOLDER,
        **options: Unpack[Options],
    ) -> None:
        check_keywords(options, Options)
        with using(folder_versions(Path(out))):
            self.setup = Setup(classifier, options)
        self.rules = RuleBook(out)
        self._out = out
        self._resources = AsyncExitStack()
        self._one_at_a_time = asyncio.Lock()
        self._waiting: dict[str, Outcome[Opening, Reasons]] = {}

    async def __aenter__(self) -> Self:
        with using(folder_versions(Path(self._out))):
            settings = {"workflow": "fair chat", **await self.setup.settings()}
        self._engine = await self._resources.enter_async_context(Engine(self._out, settings=settings))
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._resources.aclose()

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
            del self._waiting[text]
            await self._engine.answer(pending.questions[0], move)
            if move.action == "done":
                await self._run_dialogue(pending.item)
                return _showing(pending)
            return _showing(await self._pending(text, pending.item.number))

    async def texts(self) -> list[str]:
        """The texts of the dialogues that are not over, the latest first."""
        async with self._one_at_a_time:  # A move may be reopening the engine.
            transcript = self._engine.transcript
            latest = sorted(transcript.latest_outcomes(self._engine.run_id, "correct"), reverse=True)
            return [each.item["text"] for each in transcript.outcomes(latest) if each.status == "waiting"]

    async def estimate(self, text: str | None = None) -> Estimate:
        """What showing a text and one turn of feedback would take. The chat need not be open."""
        agents, case = self.setup.agents, Case(text=text or _TEXT)
        feedback = Feedback(text=case.text, attribute=agents.attribute, feedback=_FEEDBACK)
        with using(folder_versions(Path(self._out))):
            turn = await estimate_requests(
                [(agents.explainer, case), (agents.parser, feedback)], [agents.marker]
            )
        return Estimate.total(
            [turn], "This is for one text and one turn of feedback. Each further turn is a call."
        )

    async def _pending(self, text: str, number: int = 1) -> Outcome[Opening, Reasons]:
        if not words_of(text):
            raise UsageError("The text has no word; give a sentence or more.")
        while text not in self._waiting:
            outcome = await self._run_dialogue(Opening(text=text, number=number))
            if outcome.questions:
                self._waiting[text] = outcome
            elif outcome.status != "done":
                raise RunStopped(f"The dialogue could not go on ({outcome.error}); try again.")
            number += 1
        return self._waiting[text]

    async def _run_dialogue(self, opening: Opening) -> Outcome[Opening, Reasons]:
        parser, outcomes = ReadOnce(self.setup.agents.parser), []
        protocol = partial(correct, agents=replace(self.setup.agents, parser=parser))
        try:
            async for outcome in self._engine.map(protocol, [opening]):
                outcomes.append(outcome)
        except (RunStopped, UsageError):
            await self.__aexit__()  # An engine that has stopped stays so, and a chat must go on.
            await self.__aenter__()
            if not (parser.parse and outcomes):
                raise
        if parser.parse is None:
            return outcomes[0]
        await self._engine.answer(outcomes[0].questions[0], parser.parse)
        return await self._run_dialogue(opening)


def _showing(outcome: Outcome[Opening, Reasons]) -> Showing:
    showing = outcome.questions[0].request
    assert isinstance(showing, Showing)
    return showing


async def parse_feedback(
    text: str,
    feedback: str,
    attribute: str,
    *,
    out: str | os.PathLike[str] | None = None,
    **options: Unpack[ParserOptions],
) -> Parse:
    """Label each word of `text` High, Low or NA. The exchange is recorded only if `out` names a folder."""
    check_keywords(options, ParserOptions)
    if not all(part.strip() for part in (text, feedback, attribute)):
        raise UsageError("The text, the feedback and the attribute must each hold a word.")
    request, parser = Feedback(text=text, attribute=attribute, feedback=feedback), seat_parser(options)
    with nullcontext(out) if out else TemporaryDirectory() as folder:
        async with Engine(folder) as engine:
            [parse] = await ask_each(engine, parser, [request])
    return parse


async def estimate_parsing(requests: Iterable[Feedback], options: ParserOptions) -> Estimate:
    parser = seat_parser(options | {"marker": (marker := Marker())})
    return await estimate_requests(((parser, request) for request in requests), [marker])


parse_feedback_sync = sync_twin(parse_feedback)
