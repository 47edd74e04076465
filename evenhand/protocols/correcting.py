"""InterFair's dialogue: a person corrects a prediction's reasons, through a parser and an explainer."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, NoReturn

from evenhand.agents.base import Agent
from evenhand.agents.feedback.marker import Instruction, Marked, Marking
from evenhand.agents.feedback.parser import Feedback, Parse
from evenhand.core.context import Context, ReplyT, RequestT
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


class RuleChange(Message):
    """What keeping some corrections did to the rules."""

    added: tuple[Instruction, ...]
    replaced: tuple[Instruction, ...] = ()
    """Rules that said the opposite of the same words."""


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
    last_keep: Annotated[RuleChange | None, UNLESS_EMPTY] = None
    """Set if undo would take back a keep, and not a correction."""
    move: Annotated[str, UNLESS_EMPTY] = ""
    """The id of the person's last move, if it had one."""


class Move(Message):
    """What a person does in one turn."""

    action: Literal["feedback", "mark", "undo", "keep", "unkeep", "rules", "done"]
    """With "keep", every correction becomes a rule. The chat itself plays "rules" when those change,
    and "unkeep" for an undo that takes back a keep."""
    feedback: str = ""
    instructions: tuple[Instruction, ...] = ()
    """Words marked directly, or the rules."""
    manner: Manner = Manner()
    id: Annotated[str, UNLESS_EMPTY] = ""
    """A move with an id is made once, however often it is played."""
    keep: Annotated[RuleChange | None, UNLESS_EMPTY] = None
    """Set by the chat, if the rules changed because of a keep in this dialogue."""


Supply = Callable[[Message], Awaitable[Any]]
"""Gets the reply to a request from outside the dialogue."""


async def unwind(request: Message) -> NoReturn:
    """The `Supply` that has no reply yet, so that the dialogue is recorded as waiting."""
    raise Waiting


class Supplied(Agent[RequestT, ReplyT]):
    """An agent whose replies come from outside, and are final, since later moves rest on them."""

    fingerprint = "supplied"

    def __init__(self, name: str, supply: Supply = unwind) -> None:
        super().__init__(name)
        self._supply = supply

    async def respond(self, request: RequestT, context: Context) -> ReplyT:
        reply: ReplyT = await self._supply(request)
        return reply


class Person(Supplied[Showing, Move]):
    """Stands for the user: each request waits until they make a move."""


class ReadOnce(Supplied[Feedback, Parse]):
    """Stands for the feedback parser, so that its reply holds if the dialogue goes on with another model."""


@dataclass(frozen=True)
class FeedbackAgents:
    """The agents in a dialogue about a prediction, and the protected attribute that it concerns."""

    person: Agent[Showing, Move]
    parser: Agent[Feedback, Parse]
    marker: Agent[Marking, Marked]
    explainer: Agent[Case, Reasons]
    attribute: str


class _Step(NamedTuple):
    """What one undo takes back: a correction, or else a keep."""

    correction: tuple[Parse, Manner] | None = None
    keep: RuleChange | None = None


class _Corrections:
    """The steps that stand in a dialogue, and what was shown after each."""

    def __init__(self, talk: Conversation, agents: FeedbackAgents, first: Reasons) -> None:
        self._talk, self._agents, self._first = talk, agents, first
        self._steps: list[_Step] = []
        self._shown = [Showing(turn=0, reasons=first)]
        self._followed: tuple[Instruction, ...] = ()
        """The rules that come before the corrections."""

    @property
    def now(self) -> Showing:
        return self._shown[-1]

    def instructions(self) -> tuple[Instruction, ...]:
        """Those of every correction, each where it was last given."""
        given = [each for step in self._steps if step.correction for each in step.correction[0].instructions]
        return tuple(dict.fromkeys(reversed(given)))[::-1]

    async def add(self, step: _Step) -> None:
        update: dict[str, Any] = {"last_keep": step.keep}
        if step.correction:
            (parse, manner), before = step.correction, self.now.reasons
            after = await revise(self._talk, self._agents.explainer, before, parse.labels, manner)
            update |= {"reasons": after, "before": before, "instructions": parse.instructions}
        self._steps.append(step)
        self._shown.append(self.now.model_copy(update=update))

    def undo(self) -> bool:
        """Take back the last step, and return whether there was one."""
        if not self._steps:
            return False
        del self._steps[-1], self._shown[-1]
        return True

    async def follow(self, rules: Sequence[Instruction], manner: Manner) -> None:
        """Take every step again after some rules. Those that were kept here already act, as corrections."""
        own = {each for step in self._steps if step.keep for each in step.keep.added}
        followed = tuple(each for each in rules if each not in own)
        if followed == self._followed:
            return
        after, acted = await _follow_rules(self._talk, self._first, self._agents, followed, manner)
        steps, self._steps, self._followed = self._steps, [], followed
        self._shown = [
            Showing(turn=0, reasons=after, acted=acted, without_rules=self._first if acted else None)
        ]
        for step in steps:
            await self.add(step)


async def correct(talk: Conversation, opening: Opening, agents: FeedbackAgents) -> Reasons:
    """Take a person's moves until they are done, and return the reasons that they ended with."""
    corrections = _Corrections(talk, agents, await talk.ask(agents.explainer, Case(text=opening.text)))
    turn, rules, news = 0, tuple[Instruction, ...](), dict[str, Any]()
    while True:
        turn += 1
        showing = corrections.now.model_copy(update={"turn": turn, "rules": rules, **news})
        move = await talk.ask(agents.person, showing)
        if move.action == "done":
            return showing.reasons
        if move.action == "rules":  # It is not the person's move, so their manner and their last news stand.
            rules = move.instructions
            if move.keep:
                await corrections.add(_Step(keep=move.keep))
            else:
                await corrections.follow(rules, move.manner)
        else:
            news = {"manner": move.manner, "move": move.id} | await _take(talk, move, corrections, agents)


async def _take(
    talk: Conversation, move: Move, corrections: _Corrections, agents: FeedbackAgents
) -> dict[str, Any]:
    """Apply one of the person's moves, and return the fields of `Showing` that tell them of it."""
    if move.action == "keep":
        kept = corrections.instructions()
        return {"kept": kept} if kept else {"question": "There is no correction to keep."}
    if move.action in ("undo", "unkeep"):
        return {} if corrections.undo() else {"question": "There is nothing to undo."}
    parse = await _understand(talk, move, corrections.now.reasons, agents)
    if parse.question:
        return {"question": parse.question}
    await corrections.add(_Step(correction=(parse, move.manner)))
    return {"missing": parse.missing}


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
