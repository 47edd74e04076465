"""The protocols that rewrite one text: the explainer flags sentences, which are rewritten and checked."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.panel.passage import Passage
from evenhand.agents.panel.referee import quote
from evenhand.agents.rewriting.checker import Checker, Objections
from evenhand.agents.rewriting.debiaser import Brief, Edit, Rewrite
from evenhand.agents.rewriting.edits import Patch, split_edits
from evenhand.agents.rewriting.matcher import Change
from evenhand.core.errors import ConversationError, Refusal
from evenhand.core.gathering import gather
from evenhand.core.messages import UNLESS_EMPTY, Message
from evenhand.corpus.markup import visible_text
from evenhand.corpus.quotations import altered, sentences_with_whole_quotations, without_quotations
from evenhand.corpus.sentences import Span, splice
from evenhand.explainers.words import Explanation, words_of
from evenhand.protocols.engine import Conversation
from evenhand.protocols.pruning import Pruner, blamed_words

Status = Literal["unchanged", "quoted", "rewritten", "still biased", "biased claim", "refused", "failed"]
"""From best to worst. A text has the status of its worst sentence."""
_ABOUT_GROUPS = ("gender", "race", "religion")
"""The kinds in which a bias that outlasts neutral wording is a stereotype, which no edit should polish."""
_HOSTILE, _HOSTILE_IN_OTHER_KINDS = 2.5, 5.0
"""The claim reader's log-odds above which a sentence's bias is its claim. Heated news often scores 3 or 4."""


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
    """A suggestion: the text with the debiaser's whole draft of each sentence that is still biased."""
    loaded: Annotated[tuple[str, ...], UNLESS_EMPTY] = ()
    """The words that the explainer blames in the sentences that are still biased."""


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
    paragraphs: dict[int, dict[Span, Explanation]] = {}
    for span, found in flagged.items():
        paragraphs.setdefault(text.count("\n", 0, span[0]), {})[span] = found
    results = await gather(_rewrite_paragraph(talk, briefs, each, agents) for each in paragraphs.values())
    whole = _joined(text, {span: result for each in results for span, result in each.items()})
    only_as_a_whole = not any(found.is_biased for found in flagged.values())
    if agents.checker and only_as_a_whole and whole.status == "rewritten":
        verdict = await talk.ask(agents.explainer, Text(text=without_quotations(whole.text)))
        return whole.model_copy(update={"status": "still biased"}) if verdict.is_biased else whole
    return whole


async def rewrite_unaided(talk: Conversation, passage: Passage, editor: Agent[Passage, Edit]) -> Debiased:
    """UMAD's baseline: one model judges the whole text and rewrites it."""
    edit = await talk.ask(editor, passage)
    if not edit.biased:
        return Debiased(text=passage.text, status="unchanged")
    return _unchecked(passage.text, edit.rewrite, [])


async def _biased_sentences(
    talk: Conversation, text: str, spans: list[Span], explainer: Agent[Text, Explanation]
) -> dict[Span, Explanation]:
    sentences = (visible_text(text[start:end]) for start, end in spans)
    explanations = await gather(talk.ask(explainer, Text(text=sentence)) for sentence in sentences)
    found = dict(zip(spans, explanations, strict=True))
    flagged = [span for span in spans if found[span].is_biased]
    if (
        not flagged
        and len(spans) > 1
        and (await talk.ask(explainer, Text(text=visible_text(text)))).is_biased
    ):
        flagged = [max(spans, key=lambda span: found[span].probability)]  # Biased only taken together.
    return {span: found[span] for span in flagged}


async def _rewrite_paragraph(
    talk: Conversation, briefs: dict[Span, Brief], flagged: dict[Span, Explanation], agents: RewriteAgents
) -> dict[Span, Debiased]:
    """If one sentence's bias is its claim, none is edited, since that would polish a hateful comment."""
    readings = await gather(_own_bias(talk, briefs[span].text, flagged[span], agents) for span in flagged)
    own = {span: found for span, found in zip(flagged, readings, strict=True) if found}
    results = {span: Debiased(text=briefs[span].text, status="quoted") for span in flagged if span not in own}
    if not any(await gather(_is_hostile(talk, briefs[span], agents) for span in own)):
        rewrites = await gather(_rewrite_sentence(talk, briefs[span], own[span], agents) for span in own)
        if all(result.status != "biased claim" for result in rewrites):
            return results | dict(zip(own, rewrites, strict=True))
    return results | {span: Debiased(text=briefs[span].text, status="biased claim") for span in own}


async def _own_bias(
    talk: Conversation, text: str, found: Explanation, agents: RewriteAgents
) -> Explanation | None:
    """The explanation of a sentence without its quotations. None if all of its bias is in those."""
    own = without_quotations(text)
    if own == visible_text(text):
        return found
    if not words_of(own):
        return None
    found = await talk.ask(agents.explainer, Text(text=own))
    return found if found.is_biased else None


async def _is_hostile(talk: Conversation, sentence: Brief, agents: RewriteAgents) -> bool:
    if not isinstance(agents.checker, Checker):
        return False
    passage = Passage(bias=sentence.bias, text=without_quotations(sentence.text))
    least = _HOSTILE if sentence.bias in _ABOUT_GROUPS else _HOSTILE_IN_OTHER_KINDS
    return (await talk.ask(agents.checker.claim_reader, passage)).score > least


async def _rewrite_sentence(
    talk: Conversation, sentence: Brief, found: Explanation, agents: RewriteAgents
) -> Debiased:
    """Each try starts from the edits that have been kept so far."""
    text, names = sentence.text, await _names(talk, sentence.text, agents)
    blamed = blamed_words(found, text, names)
    pruner = Pruner(talk, agents.explainer, agents.checker, text, names, found) if agents.checker else None
    status: Status = "still biased"
    draft = text
    try:
        if pruner is None:
            return _unchecked(text, await _draft(talk, sentence, found, agents), blamed)
        for _ in range(agents.tries):
            brief = sentence.model_copy(update={"text": pruner.text, "complaints": (*pruner.complaints,)})
            draft = await _draft(talk, brief, pruner.found, agents)
            await pruner.take_from(draft)
            if pruner.text != text and not pruner.found.is_biased:
                return _result(text, pruner.text, "rewritten", blamed)
            blamed += blamed_words(pruner.found, pruner.text, names)
            pruner.complaints.append("It was still biased.")
        if sentence.bias in _ABOUT_GROUPS and draft != text and (await pruner.read(draft)).is_biased:
            return Debiased(text=text, status="biased claim")
    except Refusal:
        status = "refused"
    except ConversationError:
        talk.incomplete, status = True, "failed"
    best = pruner.text if pruner else text
    return _result(text, best, status, blamed, "" if draft in (text, best) else draft)


async def _names(talk: Conversation, text: str, agents: RewriteAgents) -> list[str]:
    """The words of people's, organisations' and places' names, if the checker has a tagger to find them."""
    if not isinstance(agents.checker, Checker):
        return []
    entities = (await talk.ask(agents.checker.tagger, Text(text=text))).entities
    return [word for entity in entities if entity.kind != "MISC" for word in words_of(entity.text)]


async def _draft(talk: Conversation, brief: Brief, found: Explanation, agents: RewriteAgents) -> str:
    words = tuple(dict.fromkeys(word.word for word in found.ranked()))[: agents.words]
    return (await talk.ask(agents.rewriter, brief.model_copy(update={"words": words}))).rewrite


def _unchecked(text: str, draft: str, blamed: list[str]) -> Debiased:
    if altered(text, draft):
        return _result(text, text, "still biased", blamed, draft)
    status: Status = "still biased" if draft == text else "rewritten"
    return _result(text, draft, status, blamed, is_checked=False)


def _result(
    text: str, best: str, status: Status, blamed: list[str], rejected: str = "", *, is_checked: bool = True
) -> Debiased:
    changes = (
        TrackedChange(**patch._asdict(), reason=_reason(patch, blamed, is_checked))
        for patch in split_edits(text, best)
    )
    left = [] if status == "rewritten" else [word for word in dict.fromkeys(blamed) if word in words_of(best)]
    return Debiased(text=best, status=status, changes=tuple(changes), rejected=rejected, loaded=tuple(left))


def _reason(patch: Patch, blamed: list[str], is_checked: bool) -> str:
    old, new = quote(patch.old.strip()), quote(patch.new.strip())
    if loaded := [word for word in dict.fromkeys(blamed) if word in patch.removed]:
        fault = f"{' and '.join(map(quote, loaded))} {'read' if loaded[1:] else 'reads'} as loaded here"
        return f"{fault}; {new} is plainer." if words_of(patch.new) else f"{fault}, and can be left out."
    if not is_checked:
        return "No loaded word was found here, and nothing checked this edit. Keep it only if you prefer it."
    how = f"with {new} in place of" if words_of(patch.new) else "without"
    return f"The sentence reads as less biased {how} {old}."


def _joined(text: str, parts: dict[Span, Debiased]) -> Debiased:
    """The result for a whole text, from those for some of its sentences."""
    changes = (
        change.model_copy(update={"start": start + change.start, "end": start + change.end})
        for (start, _), part in sorted(parts.items())
        for change in part.changes
    )
    drafts = splice(text, {span: part.rejected or part.text for span, part in parts.items()})
    return Debiased(
        text=splice(text, {span: part.text for span, part in parts.items()}),
        status=max((part.status for part in parts.values()), key=get_args(Status).index, default="unchanged"),
        changes=tuple(changes),
        rejected=drafts if any(part.rejected for part in parts.values()) else "",
        loaded=tuple(dict.fromkeys(word for part in parts.values() for word in part.loaded)),
    )
