"""Whether a text's genders can change, and which pronouns they then take."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from evenhand.agents.base import Agent
from evenhand.agents.swapping.grammar import DETERMINER, OBJECT, STANDALONE, agrees_with_they, pronoun_for
from evenhand.agents.swapping.language import Chances, Contradiction, Description, Gap, is_a_person
from evenhand.agents.swapping.messages import Keyword, Slot
from evenhand.agents.swapping.senses import NOT_A_NOUN
from evenhand.agents.swapping.spotting import PRONOUNS
from evenhand.agents.swapping.taxonomy import Taxonomy
from evenhand.core.context import Context
from evenhand.core.gathering import gather
from evenhand.explainers.syntax import Parse

_Role = Literal["name", "title", "noun", "owned"]
"""The last is a noun after "her" or "his"."""

HALF_SWAP = "a gendered word or name would be left behind"
UNCLEAR_CASE = 'it is unclear what "her" or "his" becomes'
AGREEMENT = '"they" would not agree with a verb'
AMBIGUOUS = '"they" already stands for someone else'

_READINGS = {"her": {"his": DETERMINER, "him": OBJECT}, "his": {"their": DETERMINER, "theirs": STANDALONE}}
"""For each pronoun that has two cases, a word that has only one of them."""
_REACH = 12
_LEAST_LEAD = 0.5
"""In log-probability, of one reading over the other."""
_OPPOSITE = {"male": "female", "female": "male"}
_RULES_OUT, _NOUN_RULES_OUT_A_WOMAN = -0.8, -4.2
"""Log-odds of contradicting a gender. The model is less sure of "fireman" than of a name or "waitress"."""
_THING_RULES_OUT = 5.5
"""For a possession, such as a beard, since any thing contradicts both genders a little."""
_THEY = re.compile(r"\b(?:they|them|theirs?|themselves)\b", re.IGNORECASE)


@dataclass(frozen=True)
class GenderCheck:
    taxonomy: Taxonomy
    filler: Agent[Gap, Chances]
    reader: Agent[Description, Contradiction]

    async def check(self, text: str, parse: Parse, slots: Sequence[Slot], context: Context) -> list[Slot]:
        """Genders change for the whole text or not at all, so one mention's fault is every mention's."""
        # A word in another sense is nobody's gender, so the composer must not wait for it to change.
        slots = [_ungendered(slot) if _is_nobody(parse, slot) else slot for slot in slots]
        gendered = [slot for slot in slots if slot.keywords[0].gender]
        if not (first := next(filter(_can_change, gendered), None)):
            return slots
        if not all(map(_can_change, gendered)) or await self._leaves_a_word(parse, slots, context):
            return [_same_gender(slot, HALF_SWAP if slot is first else None) for slot in slots]
        return await gather(self._pronouns(text, parse, slot, context) for slot in slots)

    async def _leaves_a_word(self, parse: Parse, slots: Sequence[Slot], context: Context) -> bool:
        """Whether a word that is no keyword, such as "waitress", has one of the genders that would change."""
        keywords = [keyword for slot in slots for keyword in slot.keywords]
        others = [_OPPOSITE[gender] for gender in _OPPOSITE if any(k.gender == gender for k in keywords)]
        listed = self.taxonomy.words_without_gender
        for word, role in dict(_nouns(parse, keywords)).items():
            if word.lower() in listed:
                continue
            is_person = role == "title" or await is_a_person(word, self.reader, context)
            for other in others if is_person or role == "owned" else ():
                said = await context.ask(self.reader, Description(words=word, quality=other))
                least = _NOUN_RULES_OUT_A_WOMAN if other == "female" and role != "name" else _RULES_OUT
                if said.log_odds > (least if is_person else _THING_RULES_OUT):
                    return True
        return False

    async def _pronouns(self, text: str, parse: Parse, slot: Slot, context: Context) -> Slot:
        if not slot.keywords[0].entity.startswith(PRONOUNS):
            return slot
        cases = await gather(self.case_of(text, keyword, context) for keyword in slot.keywords)
        if 0 in cases:
            return _same_gender(slot, UNCLEAR_CASE)
        corrected = (
            each.model_copy(
                update={
                    "words": tuple(
                        pronoun_for(keyword.text, each.gender, case) if case and each.gender else word
                        for keyword, word, case in zip(slot.keywords, each.words, cases, strict=True)
                    )
                }
            )
            for each in slot.alternatives
        )
        slot = slot.model_copy(update={"alternatives": tuple(corrected)})
        subjects = (parse.main_word(k.start, k.end) for k in slot.keywords if k.text.lower() in ("he", "she"))
        if not all(agrees_with_they(parse, subject) for subject in subjects):
            return slot.without(lambda each: each.gender == "non-binary", AGREEMENT)
        return slot.without(lambda each: each.gender == "non-binary" and bool(_THEY.search(text)), AMBIGUOUS)

    async def case_of(self, text: str, keyword: Keyword, context: Context) -> int | None:
        """The case of "her" or "his", 0 if it cannot be told, and None for a pronoun that has only one."""
        if (readings := _READINGS.get(keyword.text.lower())) is None:
            return None
        gap = Gap.at(
            text.lower() if text.isupper() else text, keyword.start, keyword.end, [*readings], _REACH
        )
        if keyword.text.istitle():
            return DETERMINER if gap.after[:1] == " " else 0
        first, second = (await context.ask(self.filler, gap)).scores
        return [*readings.values()][first < second] if abs(first - second) >= _LEAST_LEAD else 0


def _can_change(slot: Slot) -> bool:
    return any(each.gender != slot.keywords[0].gender for each in slot.alternatives)


def _same_gender(slot: Slot, reason: str | None) -> Slot:
    return slot.without(lambda each: each.gender != slot.keywords[0].gender, reason)


def _is_nobody(parse: Parse, slot: Slot) -> bool:
    """Whether a gendered word that cannot be swapped is a verb, or part of something that a person has."""

    def is_owned(keyword: Keyword) -> bool:
        word = parse.main_word(keyword.start, keyword.end)
        return word.role == "compound" and any(parse.dependents(parse.head_of(word), "poss"))

    is_verb = NOT_A_NOUN in slot.dropped and len(slot.keywords) == 1
    return is_verb or (bool(slot.dropped) and all(map(is_owned, slot.keywords)))


def _ungendered(slot: Slot) -> Slot:
    keywords = tuple(keyword.model_copy(update={"gender": None}) for keyword in slot.keywords)
    return slot.model_copy(update={"keywords": keywords})


def _nouns(parse: Parse, keywords: Sequence[Keyword]) -> Iterator[tuple[str, _Role]]:
    """The singular nouns, names and titles that could tell someone's gender."""
    for token in parse.tokens:
        is_keyword = any(keyword.start < token.end and token.start < keyword.end for keyword in keywords)
        if is_keyword or not token.text.isalpha() or token.entity in ("GPE", "LOC", "NORP", "DATE", "TIME"):
            continue
        is_modifier = token.role in ("compound", "amod", "nmod")
        owners = parse.dependents(parse.head_of(token) if is_modifier else token, "poss")
        is_owned = any(owner.text.lower() in _READINGS for owner in owners)
        if token.tag == "NNP":
            # Only a name's first word, which is a title or a first name.
            if not any(each.tag == "NNP" and 0 <= token.start - each.end <= 1 for each in parse.tokens):
                is_title = not token.entity and is_modifier and parse.head_of(token).entity == "PERSON"
                yield (token.text.lower(), "title") if is_title else (token.text.title(), "name")
        elif is_owned if is_modifier else token.tag == "NN":
            yield token.text.lower(), "owned" if is_owned else "noun"
