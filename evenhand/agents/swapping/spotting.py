"""Finding a taxonomy's terms in a text, with the help of its named entities."""

import re
from collections.abc import Iterable, Iterator, Sequence

from evenhand.agents.swapping.grammar import PRONOUN
from evenhand.agents.swapping.messages import Keyword
from evenhand.agents.swapping.taxonomy import GENDER, Taxonomy, Term
from evenhand.explainers.words import Entity

PRONOUNS = "pronouns"
UNKNOWN = "unknown"
"""The gender of a person who cannot be swapped, so the sentence's pronouns must not change either."""
_NOUN = re.compile(r"(?: (?:and|or) \w+)?[ -](\w+)")
"""The next word, or in "black and white children" the last."""
_SUFFIX = re.compile(r",? (?:Jr|Sr)\b")


class Spotter:
    """Finds a taxonomy's terms, pronouns and first names in a text."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._words: dict[str, tuple[Term, str]] = {}
        self._names: dict[str, Term] = {}
        for term in reversed(taxonomy.terms):
            if term.family.first_names:
                self._names[term.forms[0]] = term
            else:
                self._words |= {
                    form.lower(): (term, form)
                    for form in term.forms[: 2 if term.family.people else None]
                    if form
                }
        # "Hillary" is a woman even where "Clinton" is left out.
        self._names = {term.forms[2]: term for term in taxonomy.terms if term.family.people} | self._names
        self._terms = _any_of(self._words)
        self._idioms = _any_of({phrase for term in taxonomy.terms for phrase in term.family.unless})

    def spot(self, text: str, entities: Sequence[Entity]) -> list[Keyword]:
        idioms = [found.span() for found in self._idioms.finditer(text)]
        found = [
            keyword for match in self._terms.finditer(text) if (keyword := self._keyword(text, match, idioms))
        ]
        inside = [k for k in found if any(_is_part_of_name(k, entity, found) for entity in entities)]
        found = _freeze_shared_surnames(
            [keyword for keyword in found if keyword not in inside], inside, entities
        )
        for match in (match for match in PRONOUN.finditer(text) if not match["either"]):
            gender = "male" if match["male"] else "female"
            found.append(keyword_at(text, *match.span(), GENDER, gender, f"{PRONOUNS} {gender}", gender))
        found += self._people(text, [entity for entity in entities if entity.kind == "PER"], found)
        return sorted(found, key=lambda keyword: keyword.start)

    def has_candidates(self, text: str) -> bool:
        """Whether `spot` could find anything to swap, whatever the named entities are."""
        words = re.findall(r"[\w-]+", text)
        return bool(self._terms.search(text) or PRONOUN.search(text) or self._names.keys() & words)

    def _keyword(self, text: str, match: re.Match[str], idioms: Sequence[tuple[int, int]]) -> Keyword | None:
        if match[0].lower() not in self._words:  # Case folding in patterns goes further than `lower`.
            return None
        (term, form), (start, end) = self._words[match[0].lower()], match.span()
        following = found[1].lower() if (found := _NOUN.match(text, end)) else ""
        is_surname = term.family.people and form == term.forms[1]
        if (
            (form[0].isupper() and match[0][0].islower() and not text.islower())  # "trump", "democratic"
            or any(low <= start and end <= high and high - low > end - start for low, high in idioms)
            or (
                form in term.family.ambiguous
                and following not in map(str.lower, term.family.before)
                and not (is_surname and term.forms[0] in text)
            )
            or (match[0].rstrip(".") in ("MS", "MR", "MX") and not text.isupper())  # A degree, or a scan.
            or (term.family.people and _SUFFIX.match(text, end))
        ):
            return None
        return keyword_at(text, start, end, term.category, term.subcategory, term.key, term.gender)

    def _people(self, text: str, people: Sequence[Entity], found: Sequence[Keyword]) -> Iterator[Keyword]:
        """The first names of those whom the taxonomy does not list, and of those whom it does, used alone."""
        genders = {keyword.gender for keyword in found if keyword.entity.startswith(PRONOUNS)}
        listed = {
            keyword.entity.split("|")[-1]: keyword
            for keyword in found
            if keyword.gender and keyword.category != GENDER
        }
        full_names = {person.text.split()[0] for person in people if " " in person.text}
        surnames = {person.text.split()[-1] for person in people if " " in person.text}
        for person in people:
            first = person.text.split()[0]
            start, end = person.start, person.start + len(first)
            if any(keyword.start < person.end and start < keyword.end for keyword in found):
                continue
            term = self._names.get(first)
            if person.text in listed:
                yield listed[first].model_copy(update={"text": first, "start": start, "end": end})
            elif person.text in surnames or not (term or first in full_names):
                continue  # A surname fits either gender.
            else:
                known = term.gender if term and first not in term.family.ambiguous else None
                guess = next(iter(genders)) if len(genders) == len(full_names) == 1 else None
                gender = known or guess or UNKNOWN
                yield keyword_at(text, start, end, GENDER, gender, first, gender)


def _freeze_shared_surnames(
    found: Sequence[Keyword], inside: Sequence[Keyword], entities: Sequence[Entity]
) -> list[Keyword]:
    """Beside "Sarah Sanders", a bare "Sanders" may be her or the listed one, so it must stay as it is."""
    shared = {
        keyword.text
        for keyword in inside
        if keyword.gender and keyword.category != GENDER
        if any(entity.kind == "PER" and entity.end == keyword.end for entity in entities)
    }
    held = {"category": GENDER, "subcategory": UNKNOWN, "gender": UNKNOWN}
    unclear = {k.entity for k in found if k.text in shared} - {k.entity for k in found if " " in k.text}
    return [keyword.model_copy(update=held) if keyword.entity in unclear else keyword for keyword in found]


def _is_part_of_name(keyword: Keyword, entity: Entity, keywords: Sequence[Keyword]) -> bool:
    """Whether a keyword is part of a longer name: "Melania Trump", but not "anti-Trump"."""
    if not entity.start <= keyword.start < entity.end:
        return False
    rest = entity.text
    for other in keywords:
        if entity.start <= other.start < entity.end:
            rest = rest.replace(other.text, " ", 1)
    return any(word[0].isupper() for word in re.findall(r"(?<![\w-])\w+(?![\w-])", rest))


def keyword_at(
    text: str, start: int, end: int, category: str, subcategory: str, entity: str, gender: str | None
) -> Keyword:
    return Keyword(
        text=text[start:end],
        start=start,
        end=end,
        category=category,
        subcategory=subcategory,
        entity=entity,
        gender=gender,
    )


def _any_of(phrases: Iterable[str]) -> re.Pattern[str]:
    longest_first = "|".join(map(re.escape, sorted(phrases, key=len, reverse=True)))
    # Not in an address, a handle or a hashtag.
    return re.compile(rf"(?<![\w@#/])(?:{longest_first})(?![\w@]|\.(?:com|org|gov)\b)", re.IGNORECASE)
