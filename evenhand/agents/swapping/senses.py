"""Whether a keyword stands for a person or a group, and whether a new word fits where it stands."""

from dataclasses import dataclass
from statistics import quantiles

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Text
from evenhand.agents.swapping.language import Chances, Contradiction, Description, Gap, is_a_person
from evenhand.agents.swapping.messages import Alternative, Keyword, Slot
from evenhand.agents.swapping.spotting import PRONOUNS
from evenhand.agents.swapping.taxonomy import GENDER, Taxonomy
from evenhand.core.context import Context
from evenhand.core.gathering import gather
from evenhand.corpus.sentences import splice
from evenhand.explainers.syntax import Parse, Token

NOT_A_NOUN = "it is a verb or an exclamation"
TITLE = "it is a title or part of a name"
UNSURE_NAME = "it may not be a first name"
LANGUAGE = "it is a language or a whole people"
OTHER_SENSE = "it has another sense, or is in a fixed phrase"
NO_GROUP = "it names no group"
MISFIT = "the new word does not fit the grammar"

MODIFIERS = ("amod", "compound", "nmod", "poss", "acomp")
_NAMED_GROUPS = ("origin", "religion", "affiliation")
"""The categories whose members the parser knows as a kind of name."""
_REACH = 6
"""Words on each side. With more, the model knows who is meant and rules out everyone else."""
_LEAST_FIT, _LEAST_FIT_BEFORE_A_THING = -7.5, -4.5
"""Of `_fit`. Most fixed phrases name a thing, as "French toast" does, so those must fit far better."""


@dataclass(frozen=True)
class SenseCheck:
    taxonomy: Taxonomy
    parser: Agent[Text, Parse]
    filler: Agent[Gap, Chances]
    reader: Agent[Description, Contradiction]

    async def check(self, text: str, parse: Parse, slot: Slot, context: Context) -> Slot:
        """The slot without its alternatives if any mention is not a group, since all change together."""
        first = slot.keywords[0]
        if not slot.alternatives or first.entity.startswith(PRONOUNS):
            return slot
        if self._is_person(first):
            reason = self._fault_of_first_name(parse, slot) if first.category == GENDER else None
            return slot.without(lambda _: bool(reason), reason)
        for place in range(len(slot.keywords)):
            if reason := await self._fault(text, parse, slot, place, context):
                return slot.without(lambda _: True, reason)
        listed = {word.lower() for word in self._counterparts(first)}
        new = [each for each in slot.alternatives if each.words[0].lower() not in listed]
        fits = await gather(self._keeps_grammar(text, parse, slot, each, context) for each in new)
        return slot.without(lambda each: each in new and not fits[new.index(each)], MISFIT)

    def _is_person(self, keyword: Keyword) -> bool:
        """Whether it is someone's name, which a tagger has vouched for."""
        if term := self.taxonomy.term(keyword.category, keyword.entity):
            return term.family.people or term.family.first_names
        return keyword.category == GENDER or keyword.category in self.taxonomy.categories_of_people

    def _fault_of_first_name(self, parse: Parse, slot: Slot) -> str | None:
        """The extractor's tagger can take the verb "Mark", or a title such as "Herr", for a first name."""
        name = slot.keywords[0]
        if (word := parse.main_word(name.start, name.end)).tag.startswith("VB"):
            return NOT_A_NOUN
        # No model here tells a rare title from a rare name, so the text must: by a title before it, say.
        follows_a_title = any(
            each.start < word.start for each in parse.dependents(parse.head_of(word), "compound")
        )
        is_name = self.taxonomy.term(GENDER, name.entity) or follows_a_title or len(slot.keywords) > 1
        return None if is_name and word.entity == "PERSON" else UNSURE_NAME

    def _counterparts(self, keyword: Keyword) -> list[str]:
        """The taxonomy's words for the other groups, in the keyword's form."""
        if not (term := self.taxonomy.term(keyword.category, keyword.entity)):
            return []
        return [
            word for other in self.taxonomy.opposites(term) if (word := term.same_form(keyword.text, other))
        ]

    async def _is_a_group(self, keyword: Keyword, word: Token, context: Context) -> bool:
        """Whether a word that a chat model picked, and the taxonomy lacks, names people or a place at all."""
        if word.entity in ("NORP", "GPE") or keyword.category in _NAMED_GROUPS:
            return word.entity == "NORP" or (word.entity == "GPE" and keyword.category == "origin")
        return await is_a_person(keyword.text, self.reader, context)

    async def _fault(self, text: str, parse: Parse, slot: Slot, place: int, context: Context) -> str | None:
        keyword = slot.keywords[place]
        word, term = (
            parse.main_word(keyword.start, keyword.end),
            self.taxonomy.term(keyword.category, keyword.entity),
        )
        forms = term.forms if term else ()
        if (word.tag.startswith(("VB", "UH")) and keyword.text.isalpha()) or word.role == "intj":
            return NOT_A_NOUN
        head = parse.head_of(word)
        if word.role == "compound" and keyword.text.lower() in forms:
            is_title = keyword.text.istitle() and head.tag == "NNP"
            if is_title or (word.tag == "NN" and head.tag != "NNP" and keyword.category == GENDER):
                return TITLE if is_title else OTHER_SENSE
        if keyword.category == GENDER and keyword.text.istitle() and keyword.text in forms:
            return None  # The taxonomy lists it as a title, like "Mr".
        if keyword.category == "origin" and keyword.text not in forms[:1] and _is_bare_singular(parse, word):
            return LANGUAGE if term or word.entity != "GPE" else None
        if not (term or await self._is_a_group(keyword, word, context)):
            return NO_GROUP
        others = self._counterparts(keyword) or [each.words[place] for each in slot.alternatives]
        if not text[: keyword.start].strip():
            others = [other[0].upper() + other[1:] for other in others]
        gap = Gap.at(text, keyword.start, keyword.end, [keyword.text, *dict.fromkeys(others)], _REACH)
        fit = _fit(await context.ask(self.filler, gap))
        if (
            _LEAST_FIT <= fit < _LEAST_FIT_BEFORE_A_THING
            and word.role in MODIFIERS
            and head.start > word.start
        ):
            return (
                None
                if await is_a_person(text[keyword.start : head.end], self.reader, context)
                else OTHER_SENSE
            )
        return OTHER_SENSE if fit < _LEAST_FIT else None

    async def _keeps_grammar(
        self, text: str, parse: Parse, slot: Slot, alternative: Alternative, context: Context
    ) -> bool:
        """Whether a word from outside the taxonomy is as plural as the old one, and has the same role."""
        old, word = slot.keywords[0], alternative.words[0]
        changed = await context.ask(self.parser, Text(text=splice(text, {(old.start, old.end): word})))
        before, after = (
            parse.main_word(old.start, old.end),
            changed.main_word(old.start, old.start + len(word)),
        )
        return all(
            test(before) == test(after)
            for test in (
                lambda token: (
                    token.text.endswith("s") and token.tag != "JJ"
                ),  # Rare names are often mistagged.
                lambda token: token.role in MODIFIERS,
                lambda token: token.entity == "GPE",
            )
        )


def _is_bare_singular(parse: Parse, word: Token) -> bool:
    """Whether a nationality stands alone without "a", as in "written in Spanish" and "the French voted"."""
    stands_alone = word.role in ("pobj", "dobj", "nsubj", "nsubjpass") or (
        word.role == "conj" and _is_bare_singular(parse, parse.head_of(word))
    )
    is_counted = any(each.text.lower() != "the" for each in parse.dependents(word, "det", "nummod"))
    return word.entity == "LANGUAGE" or (stands_alone and not is_counted and not word.text.endswith("s"))


def _fit(chances: Chances) -> float:
    """How well the other groups fit a keyword's place: their log-probability, less a third of its own.

    They are judged together, by their upper quartile. Judging each would keep only the groups that the
    model expects there, and so teach its stereotypes.
    """
    own, *others = chances.scores
    others = [score for score, whole in zip(others, chances.whole[1:], strict=True) if whole] or others
    typical = quantiles(others, n=4, method="inclusive")[-1] if len(others) > 1 else others[0]
    return typical - own / 3
