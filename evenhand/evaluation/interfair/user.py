"""A simulated user, who reads a text and its reasons and is never told the true label."""

from collections.abc import Sequence

from evenhand.agents.feedback.marker import (
    GENDERED_PRONOUNS,
    NAME,
    TITLES,
    Instruction,
    Marker,
    Marking,
    stem,
)
from evenhand.agents.swapping.taxonomy import GENDER, Taxonomy
from evenhand.explainers.rationales.reasons import Mark, Reasons
from evenhand.explainers.words import words_of
from evenhand.protocols.engine import Engine
from evenhand.runs.stages import ask_each


async def find_gendered(engine: Engine, texts: Sequence[str]) -> list[set[int]]:
    """For each text, where the subject's name and the gendered pronouns, titles and nouns are."""
    terms = (
        term for term in Taxonomy.load().terms if term.category == GENDER and term.gender != "non-binary"
    )
    listed = GENDERED_PRONOUNS | {
        stem(form) for term in terms if term.family.paired for form in term.forms if form.islower()
    }
    name = (Instruction(target=NAME, mark="High"),)
    marked = await ask_each(engine, Marker(), [Marking(text=text, instructions=name) for text in texts])
    return [
        {
            place
            for place, word in enumerate(words_of(text))
            if stem(word) in listed or word in TITLES or found.labels[place] == "High"
        }
        for text, found in zip(texts, marked, strict=True)
    ]


def give_feedback(reasons: Reasons, gendered: set[int]) -> tuple[Mark, ...]:
    """Mark every gendered word High, and Low every other word that the classifier found revealing."""
    flagged = set(reasons.revealing)
    return tuple(
        "High" if place in gendered else "Low" if place in flagged else "NA"
        for place in range(len(reasons.words))
    )
