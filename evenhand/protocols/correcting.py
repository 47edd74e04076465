"""InterFair's dialogue: a person corrects a prediction's reasons, through a parser and an explainer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from evenhand.agents.base import Agent
from evenhand.agents.feedback.marker import Instruction, Marked, Marking
from evenhand.agents.feedback.parser import Feedback, Parse
from evenhand.core.context import Context
from evenhand.core.errors import Waiting
from evenhand.core.messages import UNLESS_EMPTY, Message, unsent_docstring
from evenhand.explainers.rationales.reasons import Case, Correction, Manner, Mark, Reasons
from evenhand.protocols.engine import Conversation


@unsent_docstring
class Opening(Message):
    """The text that a dialogue of corrections is about."""

    text: str
    number: int = 1
    """Which dialogue about this text it is."""


class Showing(Message):
    """What the person sees before each move."""

    turn: int
    reasons: Reasons
    before: Reasons | None = None
    """What undo would go back to."""
    instructions: tuple[Instruction, ...] = ()
    """The correction that led from one to the other."""
    manner: Manner | None = None
    """That of the last move."""
    question: str | None = None
    """Why the last move changed nothing."""
    missing: Annotated[tuple[str, ...], UNLESS_EMPTY] = ()
    """Words that the last feedback named, and that the text lacks. The rest of it was applied."""
    kept: Annotated[tuple[Instruction, ...], UNLESS_EMPTY] = ()
    """What the last move kept as rules."""
    rules: Annotated[tuple[Instruction, ...], UNLESS_EMPTY] = ()
    """The standing rules, which come before any correction."""
    acted: Annotated[tuple[Instruction, ...], UNLESS_EMPTY] = ()
    """Those of them that found a word."""
    without_rules: Annotated[Reasons | None, UNLESS_EMPTY] = None
    """The first prediction, if a rule acted."""


class Move(Message):
    """What a person does in one turn."""

    action: Literal["feedback", "mark", "undo", "keep", "rules", "done"]
    """With "keep", every correction becomes a rule. The chat itself plays "rules" when those change."""
    feedback: str = ""
    instructions: tuple[Instruction, ...] = ()
    """Words marked directly, or the rules."""
    manner: Manner = Manner()


class Person(Agent[Showing, Move]):
    """Stands for the user: each request waits until they make a move."""

    async def respond(self, request: Showing, context: Context) -> Move:
        raise Waiting


class ReadOnce(Agent[Feedback, Parse]):
    """Stands for the feedback parser, whose reply is recorded as final, as a person's answer is.

    Later moves rest on it, so it must stand even if the dialogue is resumed with another model.
    """

    async def respond(self, request: Feedback, context: Context) -> Parse:
        raise Waiting


@dataclass(frozen=True)
class FeedbackAgents:
    """The agents in a dialogue about a prediction, and the protected attribute that it concerns."""

    person: Agent[Showing, Move]
    parser: Agent[Feedback, Parse]
    marker: Agent[Marking, Marked]
    explainer: Agent[Case, Reasons]
    attribute: str


async def correct(talk: Conversation, opening: Opening, agents: FeedbackAgents) -> Reasons:
    """Take a person's moves until they are done, and return the reasons that they ended with."""
    first = await talk.ask(agents.explainer, Case(text=opening.text))
    history, corrections = [Showing(turn=0, reasons=first)], list[tuple[Parse, Manner]]()
    turn, manner, news = 1, None, dict[str, Any]()

    async def apply(parse: Parse, manner: Manner) -> None:
        now = history[-1]
        after = await revise(talk, agents.explainer, now.reasons, parse.labels, manner)
        update = {"reasons": after, "before": now.reasons, "instructions": parse.instructions}
        history.append(now.model_copy(update=update))

    while True:
        now = history[-1].reasons
        move = await talk.ask(
            agents.person, history[-1].model_copy(update={"turn": turn, "manner": manner, **news})
        )
        turn += 1
        if move.action == "rules":  # It is not the person's move, so their manner and their last news stand.
            history = [await _with_rules(talk, first, move, agents)]
            for correction in corrections:
                await apply(*correction)
            continue
        manner, news = move.manner, {}
        if move.action == "done":
            return now
        if move.action == "keep":
            kept = tuple(
                dict.fromkeys(each for parse, _ in corrections[::-1] for each in parse.instructions[::-1])
            )
            news = {"kept": kept[::-1]} if kept else {"question": "There is no correction to keep."}
        elif move.action == "undo":
            news = {} if corrections else {"question": "There is nothing to undo."}
            history, corrections = history[:-1] or history, corrections[:-1]
        elif (parse := await _understand(talk, move, now, agents)).question:
            news = {"question": parse.question}
        else:
            corrections.append((parse, move.manner))
            await apply(parse, move.manner)
            news = {"missing": parse.missing}


async def _with_rules(talk: Conversation, first: Reasons, move: Move, agents: FeedbackAgents) -> Showing:
    after, acted = await _follow_rules(talk, first, agents, move.instructions, move.manner)
    return Showing(
        turn=0, reasons=after, rules=move.instructions, acted=acted, without_rules=first if acted else None
    )


async def _follow_rules(
    talk: Conversation, before: Reasons, agents: FeedbackAgents, rules: Sequence[Instruction], manner: Manner
) -> tuple[Reasons, tuple[Instruction, ...]]:
    """The reasons under some standing rules, and the rules that found a word."""
    marked = (
        await talk.ask(agents.marker, Marking(text=before.text, instructions=(*rules,))) if rules else None
    )
    if not (marked and marked.placed):
        return before, ()
    return await revise(talk, agents.explainer, before, marked.labels, manner), marked.placed


async def revise(
    talk: Conversation,
    explainer: Agent[Case, Reasons],
    before: Reasons,
    marks: Sequence[Mark],
    manner: Manner,
) -> Reasons:
    correction = Correction(before=before, marks=tuple(marks), manner=manner)
    return await talk.ask(explainer, Case(text=before.text, correction=correction))


async def _understand(talk: Conversation, move: Move, now: Reasons, agents: FeedbackAgents) -> Parse:
    if move.action == "mark":
        marked = await talk.ask(agents.marker, Marking(text=now.text, instructions=move.instructions))
        lost = [each.target for each in move.instructions if each not in marked.placed]
        question = f"The text has no {lost[0]!r}; which word do you mean?" if lost else None
        return Parse(words=now.words, labels=marked.labels, instructions=marked.placed, question=question)
    return await talk.ask(
        agents.parser, Feedback(text=now.text, attribute=agents.attribute, feedback=move.feedback)
    )


class Ruled(Message):
    """A prediction before and after a person's standing instructions."""

    before: str
    label: str
    probability: float
    rationale: tuple[str, ...]
    fired: tuple[Instruction, ...]


async def apply_rules(
    talk: Conversation, text: str, agents: FeedbackAgents, rules: Sequence[Instruction], manner: Manner
) -> Ruled:
    before = await talk.ask(agents.explainer, Case(text=text))
    after, fired = await _follow_rules(talk, before, agents, rules, manner)
    return Ruled(
        before=before.label,
        label=after.label,
        probability=after.probabilities[after.label],
        rationale=tuple(after.rationale),
        fired=fired,
    )
