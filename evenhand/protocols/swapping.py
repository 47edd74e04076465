"""The protocol that finds the people and groups in one text, and who could take their place."""

import re
from collections.abc import Collection

from evenhand.agents.articles import takes_an
from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.swapping.messages import Alternative, Alternatives, Keywords, Mentions, Slot, Slots
from evenhand.agents.swapping.taxonomy import GENDER, Taxonomy
from evenhand.core.gathering import gather
from evenhand.corpus.markup import Block, visible_whole
from evenhand.protocols.engine import Conversation

_ARTICLE = re.compile(r"\ba(n?) \Z", re.IGNORECASE)


async def find_slots(
    talk: Conversation,
    text: str,
    extractor: Agent[Text, Keywords],
    substituter: Agent[Mentions, Alternatives],
    checker: Agent[Slots, Slots],
    categories: Collection[str],
) -> list[Slot]:
    """People count whatever their category, since they must change along with their pronouns.

    The agents are given the text that a reader sees, so nothing in a tag or a script is ever swapped.
    """
    source, seen = text, visible_whole(text)
    text = seen.text
    entities = [
        keywords
        for keywords in (await talk.ask(extractor, Text(text=text))).by_entity()
        if keywords[0].category in categories or (keywords[0].gender and GENDER in categories)
    ]
    offers = await gather(
        talk.ask(substituter, Mentions(text=text, keywords=keywords)) for keywords in entities
    )
    slots = tuple(
        Slot(keywords=keywords, alternatives=offer.alternatives)
        for keywords, offer in zip(entities, offers, strict=True)
    )
    changes_gender = {*categories} == {GENDER} or any(each[0].category == GENDER for each in entities)
    request = Slots(text=text, slots=slots, changes_gender=changes_gender)
    checked = (await talk.ask(checker, request)).slots if slots else ()
    return [slot if text == source else _in_source(slot, seen, source) for slot in checked]


def _in_source(slot: Slot, seen: Block, source: str) -> Slot:
    """A slot with its places in the HTML, and without the swaps that would take a tag with them."""
    spans = [seen.source_span(keyword.start, keyword.end) for keyword in slot.keywords]
    if any("<" in source[start:end] for start, end in spans):
        slot = slot.without(lambda _: True, "a tag stands inside the words")
    for place, (keyword, (start, _)) in enumerate(zip(slot.keywords, spans, strict=True)):
        article = _ARTICLE.search(seen.text, max(keyword.start - 4, 0), keyword.start)
        if article and not source.endswith(article[0], 0, start):
            wrong = [each for each in slot.alternatives if takes_an(each.words[place]) != bool(article[1])]
            slot = slot.without(wrong.__contains__, "a tag stands between the word and its article")
    keywords = (
        keyword.model_copy(update={"start": start, "end": end})
        for keyword, (start, end) in zip(slot.keywords, spans, strict=True)
    )
    return slot.model_copy(update={"keywords": tuple(keywords)})


def with_other_categories(slot: Slot, taxonomy: Taxonomy, categories: Collection[str]) -> Slot:
    """A slot that can be swapped, with the groups of these categories among its alternatives."""
    first = slot.keywords[0]
    if not (slot.alternatives and (term := taxonomy.term(first.category, first.entity))):
        return slot
    further = (
        Alternative(subcategory=f"{other.category}/{other.subcategory}", words=words)
        for other in taxonomy.across(term, categories)
        if all(words := tuple(term.same_form(keyword.text, other) for keyword in slot.keywords))
    )
    return slot.model_copy(update={"alternatives": (*slot.alternatives, *further)})
