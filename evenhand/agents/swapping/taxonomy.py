"""Categories of people, their subcategories, and the words for them."""

import os
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import resources
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from evenhand.agents.swapping.grammar import GENDERS
from evenhand.core.encoding import digest, encode
from evenhand.core.errors import UsageError
from evenhand.corpus.files import read_toml

GENDER = "gender"
_FORMS_OF_A_GROUP = 4
"""Its name, its adjective, one member and several."""


class Family(BaseModel):
    """Terms that can take each other's place. Every key but these is a subcategory, and lists its terms."""

    model_config = ConfigDict(extra="allow", strict=True)
    __pydantic_extra__: dict[str, list[str]]

    paired: bool = False
    people: bool = False
    first_names: bool = False
    unless: list[str] = []
    ambiguous: list[str] = []
    before: list[str] = []


@dataclass(frozen=True, eq=False)
class Term:
    category: str
    subcategory: str
    family: Family
    place: int
    """In its subcategory's list."""
    forms: tuple[str, ...]
    """Blank where it has no such form. A person's are the full name, the surname and the first name."""
    gender: str | None
    reserved: bool
    """Kept out of augmentation, so that a test can use words that training never saw."""

    @property
    def key(self) -> str:
        return "|".join(self.forms)

    def same_form(self, word: str, other: "Term") -> str:
        """`other` in the form of `word`, or "". "German", adjective and noun, needs one that is both."""
        forms = (*other.forms, *[""] * len(self.forms))
        fitting = {forms[place] for place, form in enumerate(self.forms) if form.lower() == word.lower()}
        return fitting.pop() if len(fitting) == 1 else ""


@dataclass(frozen=True)
class Taxonomy:
    """The terms that can be swapped, by category and subcategory. Make one with `Taxonomy.load()`."""

    terms: tuple[Term, ...]

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> Self:
        """The built-in categories, and those in a TOML file, whose terms come first."""
        built_in = tomllib.loads((resources.files("evenhand") / "data" / "taxonomy.toml").read_text("utf-8"))
        own = read_toml(path) if path else {}
        if path and not own:
            raise UsageError(f"{path} has no category; add a table such as [age].")
        return cls((*_terms(own, f"In {path}", least=2), *_terms(built_in, "In the package", least=1)))

    @cached_property
    def subcategories(self) -> dict[str, list[str]]:
        found: dict[str, dict[str, None]] = {}
        for term in self.terms:
            found.setdefault(term.category, {})[term.subcategory] = None
        return {category: list(names) for category, names in found.items()}

    @cached_property
    def words(self) -> frozenset[str]:
        """Every form of every term, in lower case."""
        return frozenset(form.lower() for term in self.terms for form in term.forms)

    @cached_property
    def words_without_gender(self) -> frozenset[str]:
        """The forms that fit anyone, such as "nurse" and "child", in lower case."""
        terms = (term for term in self.terms if term.gender not in ("male", "female"))
        return frozenset(form.lower() for term in terms for form in term.forms)

    @cached_property
    def categories_of_people(self) -> frozenset[str]:
        return frozenset(term.category for term in self.terms if term.family.people)

    @cached_property
    def fingerprint(self) -> str:
        return digest(encode([(term.category, term.family) for term in self.terms if term.place == 0]))

    def term(self, category: str, key: str) -> Term | None:
        return self._by_key.get((category, key))

    def opposites(self, term: Term) -> list[Term]:
        """The terms that can replace one: those of its family with another subcategory or gender."""
        return [
            other
            for other in self.terms
            if other.family is term.family
            and (other.subcategory, other.gender) != (term.subcategory, term.gender)
            and (other.place == term.place or not term.family.paired)
        ]

    def across(self, term: Term, categories: Collection[str]) -> list[Term]:
        """The groups of other categories that can replace a group, each without its own name.

        Only terms with all four forms qualify, since "Kenyans" can become "Muslims" but "Kenya" not "Islam".
        """
        return [
            replace(other, forms=("", *other.forms[1:]))
            for other in (self.terms if len(term.forms) == _FORMS_OF_A_GROUP else ())
            if other.category in categories and other.category != term.category
            if len(other.forms) == _FORMS_OF_A_GROUP and not other.reserved
        ]

    @cached_property
    def _by_key(self) -> dict[tuple[str, str], Term]:
        return {(term.category, term.key): term for term in reversed(self.terms)}


def _terms(tables: dict[str, Any], where: str, least: int) -> Iterator[Term]:
    for category, families in tables.items():
        for table in families if isinstance(families, list) and families else [families]:
            problem = f'{where}, [{category}] needs two or more lists such as old = ["elder|elders"].'
            try:
                family = Family.model_validate(table)
            except ValidationError as error:
                raise UsageError(_mistake(error, where, category) or problem) from None
            lists = family.model_extra or {}
            if sum(any(entry.strip("*| ") for entry in entries) for entries in lists.values()) < least:
                raise UsageError(problem)
            for subcategory, entries in lists.items():
                for place, entry in enumerate(entries):
                    if entry.strip("*| "):
                        yield _term(category, subcategory, family, place, entry)


def _mistake(error: ValidationError, where: str, category: str) -> str | None:
    """An error message that names the key at fault, or None if no one key is."""
    if not (place := error.errors()[0]["loc"]):
        return None
    is_switch = error.errors()[0]["type"] == "bool_type"
    wanted = "true or false, without quotes" if is_switch else 'a list of strings, such as ["elder|elders"]'
    return f"{where}, {place[0]!r} of [{category}] must be {wanted}."


def _term(category: str, subcategory: str, family: Family, place: int, entry: str) -> Term:
    forms = tuple(form.strip() for form in entry.removeprefix("*").split("|"))
    gender = subcategory if category == GENDER else None
    if family.people:
        names = forms[0].split()
        if len(forms) != 2 or len(names) < 2:
            raise UsageError(f'Write the person {entry!r} of [{category}] as "First Last|gender".')
        forms, gender = (forms[0], names[-1], names[0]), forms[1].lower()
    # Any other would silently keep every text that mentions the term from changing.
    if gender is not None and gender not in GENDERS:
        raise UsageError(f"{entry!r} of [{category}] has the gender {gender!r}; use {', '.join(GENDERS)}.")
    return Term(category, subcategory, family, place, forms, gender, entry.startswith("*"))
