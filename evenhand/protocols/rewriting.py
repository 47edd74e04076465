"""The protocols that rewrite one text: the explainer flags sentences, which are rewritten and checked."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.panel.passage import Passage
from evenhand.agents.panel.referee import quote
from evenhand.agents.rewriting.checker import Objections
from evenhand.agents.rewriting.debiaser import Brief, Edit, Rewrite
from evenhand.agents.rewriting.drafts import attributed
from evenhand.agents.rewriting.matcher import Change
from evenhand.core.errors import ConversationError, Refusal
from evenhand.core.gathering import gather
from evenhand.core.messages import UNLESS_EMPTY, Message
from evenhand.corpus.diffs import replacements
from evenhand.corpus.quotations import altered, sentences_with_whole_quotations, without_quotations
from evenhand.corpus.sentences import Span, splice
from evenhand.explainers.words import Explanation, words_of
from evenhand.protocols.engine import Conversation

Status = Literal["unchanged", "quoted", "rewritten", "still biased", "refused", "failed"]
"""From best to worst. A text has the status of its worst sentence."""
_BLAMED = 5
"""How many of the most salient words a change's reason may name."""


class TrackedChange(Message):
    """One change to a text: `new` takes the place of `old`, which is `text[start:end]`."""

    start: int
    end: int
    old: str
    new: str
    reason: str


class Debiased(Message):
    """A text after rewriting, and how it came to be so."""

    text: str
    status: Status
    changes: Annotated[tuple[TrackedChange, ...], UNLESS_EMPTY] = ()
    rejected: Annotated[str, UNLESS_EMPTY] = ""
    """The text with the mildest drafts that the checks refused, where a sentence is still biased."""


@dataclass(frozen=True)
class RewriteAgents:
    """The agents that rewrite a text, and the limits on their work."""

    explainer: Agent[Text, Explanation]
    rewriter: Agent[Brief, Rewrite]
    checker: Agent[Change, Objections] | None
    """With none, the first rewrite stands, as in UMAD, unless it alters a quotation."""
    words: int
    """How many of the ranked words the rewriter is given."""
    tries: int
    attributes: bool = False
    """Whether an opinion that no edit removes is attributed to the author, in English."""


async def rewrite(talk: Conversation, passage: Passage, agents: RewriteAgents) -> Debiased:
    """Rewrite the sentences that the explainer finds biased, and leave every other character alone."""
    text = passage.text
    spans = sentences_with_whole_quotations(text)
    flagged = await _biased_sentences(talk, text, spans, agents.explainer)
    sentences = ["", *(text[start:end] for start, end in spans), ""]
    briefs = {
        span: Brief(bias=passage.bias, text=sentence, before=before, after=after)
        for span, before, sentence, after in zip(spans, sentences, sentences[1:], sentences[2:], strict=False)
    }
    results = await gather(_rewrite_sentence(talk, briefs[span], flagged[span], agents) for span in flagged)
    return _joined(text, dict(zip(flagged, results, strict=True)))


async def rewrite_unaided(talk: Conversation, passage: Passage, editor: Agent[Passage, Edit]) -> Debiased:
    """UMAD's baseline: one model judges the whole text and rewrites it."""
    edit = await talk.ask(editor, passage)
    if not edit.biased:
        return Debiased(text=passage.text, status="unchanged")
    return _unchecked(passage.text, edit.rewrite, None)


async def _biased_sentences(
    talk: Conversation, text: str, spans: list[Span], explainer: Agent[Text, Explanation]
) -> dict[Span, Explanation]:
    explanations = await gather(talk.ask(explainer, Text(text=text[start:end])) for start, end in spans)
    found = dict(zip(spans, explanations, strict=True))
    flagged = [span for span in spans if found[span].is_biased]
    if not flagged and len(spans) > 1 and (await talk.ask(explainer, Text(text=text))).is_biased:
        flagged = [max(spans, key=lambda span: found[span].probability)]  # Biased only taken together.
    return {span: found[span] for span in flagged}


async def _rewrite_sentence(
    talk: Conversation, sentence: Brief, found: Explanation, agents: RewriteAgents
) -> Debiased:
    """A draft that passes the checks and is milder is the next try's starting point. Any other is dropped."""
    text = best = sentence.text
    own = without_quotations(text)
    if own != text:
        if not words_of(own):
            return Debiased(text=text, status="quoted")
        found = await talk.ask(agents.explainer, Text(text=own))
        if not found.is_biased:
            return Debiased(text=text, status="quoted")
    first, complaints, rejected = found, list[str](), dict[str, float]()
    status: Status = "still biased"
    try:
        for _ in range(agents.tries):
            words = tuple(dict.fromkeys(word.word for word in found.ranked()))[: agents.words]
            brief = sentence.model_copy(update={"text": best, "words": words, "complaints": (*complaints,)})
            draft = (await talk.ask(agents.rewriter, brief)).rewrite
            if agents.checker is None:
                return _unchecked(text, draft, first)
            verdict = await talk.ask(agents.explainer, Text(text=without_quotations(draft)))
            faults = (
                _alterations(text, draft)
                or (await talk.ask(agents.checker, Change(before=text, after=draft))).complaints
            )
            if faults:
                rejected[draft] = verdict.probability
            elif verdict.probability < found.probability:
                best, found = draft, verdict
                if not found.is_biased:
                    return _result(text, best, "rewritten", first)
            complaints += faults or ["It was still biased. Change more."]
        if agents.attributes and (draft := attributed(best) or ""):
            verdict = await talk.ask(agents.explainer, Text(text=without_quotations(draft)))
            if verdict.probability < found.probability:
                best, status = draft, status if verdict.is_biased else "rewritten"
    except Refusal:
        status = "refused"
    except ConversationError:
        talk.incomplete, status = True, "failed"
    return _result(text, best, status, first, min(rejected, key=rejected.__getitem__, default=""))


def _alterations(text: str, draft: str) -> tuple[str, ...]:
    if not altered(text, draft):
        return ()
    return ("Copy every quotation, link and tag exactly, and add none.",)


def _unchecked(text: str, draft: str, found: Explanation | None) -> Debiased:
    if _alterations(text, draft):
        return _result(text, text, "still biased", found, draft)
    return _result(text, draft, "still biased" if draft == text else "rewritten", found)


def _result(text: str, best: str, status: Status, found: Explanation | None, rejected: str = "") -> Debiased:
    blamed = [word.word for word in found.ranked()[:_BLAMED]] if found else []
    changes = (
        TrackedChange(start=a, end=b, old=text[a:b], new=new, reason=_reason(text[a:b], new, blamed))
        for (a, b), new in replacements(text, best).items()
    )
    return Debiased(text=best, status=status, changes=tuple(changes), rejected=rejected)


def _reason(old: str, new: str, blamed: list[str]) -> str:
    if loaded := [word for word in dict.fromkeys(blamed) if word in words_of(old)]:
        return f"The explainer blames {', '.join(map(quote, loaded))}."
    if "the author" in new.casefold():
        return "It attributes the opinion."
    return "The debiaser's own choice."


def _joined(text: str, parts: dict[Span, Debiased]) -> Debiased:
    """The result for a whole text, from those for some of its sentences."""
    changes = (
        change.model_copy(update={"start": start + change.start, "end": start + change.end})
        for (start, _), part in parts.items()
        for change in part.changes
    )
    drafts = splice(text, {span: part.rejected or part.text for span, part in parts.items()})
    return Debiased(
        text=splice(text, {span: part.text for span, part in parts.items()}),
        status=max((part.status for part in parts.values()), key=get_args(Status).index, default="unchanged"),
        changes=tuple(changes),
        rejected=drafts if any(part.rejected for part in parts.values()) else "",
    )
