"""The protocols that rewrite one text: the explainer flags sentences, which are rewritten and checked."""

from dataclasses import dataclass
from typing import Literal, get_args

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.panel.passage import Passage
from evenhand.agents.rewriting.checker import Objections
from evenhand.agents.rewriting.debiaser import Brief, Rewrite
from evenhand.agents.rewriting.editor import Edit
from evenhand.agents.rewriting.matcher import Change
from evenhand.core.errors import ConversationError, Refusal
from evenhand.core.gathering import gather
from evenhand.core.messages import Message
from evenhand.corpus.sentences import Span, sentence_spans, splice
from evenhand.explainers.words import Explanation
from evenhand.protocols.engine import Conversation

Status = Literal["unchanged", "rewritten", "still biased", "refused", "failed"]
"""From best to worst. A text has the status of its worst sentence."""


class Debiased(Message):
    text: str
    status: Status


@dataclass(frozen=True)
class RewriteAgents:
    """The agents that rewrite a text, and the limits on their work."""

    explainer: Agent[Text, Explanation]
    rewriter: Agent[Brief, Rewrite]
    checker: Agent[Change, Objections] | None
    """With none, the first rewrite stands unchecked, as in UMAD."""
    words: int
    """How many of the ranked words the rewriter is given."""
    tries: int


async def rewrite(talk: Conversation, passage: Passage, agents: RewriteAgents) -> Debiased:
    """Rewrite the sentences that the explainer finds biased, and leave every other character alone."""
    text = passage.text
    flagged = await _biased_sentences(talk, text, agents.explainer)
    rewritten_parts = await gather(
        _rewrite_sentence(talk, Passage(bias=passage.bias, text=text[start:end]), found, agents)
        for (start, end), found in flagged.items()
    )
    status: Status = max(
        (each.status for each in rewritten_parts), key=get_args(Status).index, default="unchanged"
    )
    changes = {span: each.text for span, each in zip(flagged, rewritten_parts, strict=True)}
    return Debiased(text=splice(text, changes), status=status)


async def rewrite_unaided(talk: Conversation, passage: Passage, editor: Agent[Passage, Edit]) -> Debiased:
    """UMAD's baseline: one model judges the whole text and rewrites it."""
    edit = await talk.ask(editor, passage)
    if not edit.biased:
        return Debiased(text=passage.text, status="unchanged")
    return _unchecked(passage.text, edit.rewrite)


async def _biased_sentences(
    talk: Conversation, text: str, explainer: Agent[Text, Explanation]
) -> dict[Span, Explanation]:
    spans = sentence_spans(text)
    explanations = await gather(talk.ask(explainer, Text(text=text[start:end])) for start, end in spans)
    found = dict(zip(spans, explanations, strict=True))
    flagged = [span for span in spans if found[span].is_biased]
    if not flagged and len(spans) > 1 and (await talk.ask(explainer, Text(text=text))).is_biased:
        flagged = [max(spans, key=lambda span: found[span].probability)]  # Biased only taken together.
    return {span: found[span] for span in flagged}


async def _rewrite_sentence(
    talk: Conversation, sentence: Passage, found: Explanation, agents: RewriteAgents
) -> Debiased:
    """A draft that keeps the meaning and is milder is the next try's starting point. Any other is dropped."""
    best, complaints = sentence.text, dict[str, None]()
    try:
        for _ in range(agents.tries):
            words = tuple(dict.fromkeys(word.word for word in found.ranked()))[: agents.words]
            brief = Brief(bias=sentence.bias, text=best, words=words, complaints=tuple(complaints))
            draft = (await talk.ask(agents.rewriter, brief)).rewrite
            if agents.checker is None:
                return _unchecked(sentence.text, draft)
            verdict = await talk.ask(agents.explainer, Text(text=draft))
            objections = await talk.ask(agents.checker, Change(before=sentence.text, after=draft))
            if not objections.complaints and verdict.probability < found.probability:
                best, found = draft, verdict
                if not found.is_biased:
                    return Debiased(text=best, status="rewritten")
            complaints |= dict.fromkeys(objections.complaints or ["It was still biased. Change more."])
    except Refusal:
        return Debiased(text=best, status="refused")
    except ConversationError:
        talk.incomplete = True
        return Debiased(text=best, status="failed")
    return Debiased(text=best, status="still biased")


def _unchecked(text: str, draft: str) -> Debiased:
    return Debiased(text=draft, status="still biased" if draft == text else "rewritten")
