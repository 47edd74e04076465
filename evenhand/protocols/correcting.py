"""InterFair's dialogue: a person corrects a prediction's reasons, through a parser and an explainer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from evenhand.agents.base import Agent
from evenhand.agents.feedback.marker import Instruction, Marked, Marking
from evenhand.agents.feedback.parser import Feedback, Parse
from evenhand.core.context import Context
from evenhand.core.errors import ConversationError, RunStopped, UsageError, Waiting
from evenhand.core.messages import Message
from evenhand.explainers.rationales.reasons import Case, Correction, Manner, Mark, Reasons
from evenhand.protocols.engine import Conversation


class Opening(Message):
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


class Move(Message):
    """What a person does in one turn."""

    action: Literal["feedback", "mark", "undo", "done"]
    feedback: str = ""
    instructions: tuple[Instruction, ...] = ()
    """Words marked directly."""
    manner: Manner = Manner()


class Person(Agent[Showing, Move]):
    """Stands for the user: each request waits until they make a move."""

    async def respond(self, request: Showing, context: Context) -> Move:
        raise Waiting


class ReadOnce(Agent[Feedback, Parse]):
    """Wraps the feedback parser so that its reply is recorded as final, as a person's answer is.

    Later moves rest on it, so it must stand even if the dialogue is resumed with another model.
    """

    def __init__(self, parser: Agent[Feedback, Parse]) -> None:
        super().__init__(parser.name)
        self._parser = parser
        self.parse: Parse | None = None

    async def respond(self, request: Feedback, context: Context) -> Parse:
        try:
            self.parse = await self._parser.respond(request, context)
        except ConversationError as error:
            question = f"That could not be read ({error}). Would you put it another way?"
            self.parse = Parse(words=(), labels=(), question=question)
        except (RunStopped, UsageError) as error:
            question = f"Nothing changed. {error} You can still mark words directly."
            self.parse = Parse(words=(), labels=(), question=question)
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
    history = [Showing(turn=0, reasons=await talk.ask(agents.explainer, Case(text=opening.text)))]
    turn, question, manner = 1, None, None
    while True:
        now = history[-1].reasons
        move = await talk.ask(
            agents.person,
            history[-1].model_copy(update={"turn": turn, "question": question, "manner": manner}),
        )
        turn, question, manner = turn + 1, None, move.manner
        if move.action == "done":
            return now
        if move.action == "undo":
            question = None if len(history) > 1 else "There is nothing to undo."
            history = history[:-1] or history
        elif not (question := (parse := await _understand(talk, move, now, agents)).question):
            after = await revise(talk, agents.explainer, now, parse.labels, move.manner)
            history.append(Showing(turn=0, reasons=after, before=now, instructions=parse.instructions))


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
    before = after = await talk.ask(agents.explainer, Case(text=text))
    marked = await talk.ask(agents.marker, Marking(text=text, instructions=tuple(rules))) if rules else None
    if marked and marked.placed:
        after = await revise(talk, agents.explainer, before, marked.labels, manner)
    return Ruled(
        before=before.label,
        label=after.label,
        probability=after.probabilities[after.label],
        rationale=tuple(after.rationale),
        fired=marked.placed if marked else (),
    )
