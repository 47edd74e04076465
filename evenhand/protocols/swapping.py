"""The protocol that finds the people and groups in one text, and who could take their place."""

from collections.abc import Collection

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.swapping.messages import Alternative, Alternatives, Keywords, Mentions, Slot, Slots
from evenhand.agents.swapping.taxonomy import GENDER, Taxonomy
from evenhand.core.gathering import gather
from evenhand.protocols.engine import Conversation


async def find_slots(
    talk: Conversation,
    text: str,
    extractor: Agent[Text, Keywords],
    substituter: Agent[Mentions, Alternatives],
    checker: Agent[Slots, Slots],
    categories: Collection[str],
) -> list[Slot]:
    """People count whatever their category, since they must change along with their pronouns."""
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
    return list((await talk.ask(checker, request)).slots) if slots else []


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
