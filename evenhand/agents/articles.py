"""The English indefinite article."""

import re

_VOWEL_SOUND = re.compile(
    r"(?!eu|uk|ug|uni(?![mn])|uru|us[aeu]|one)[aeiou]|h(?:eir|our|onest)|8|1[18](?!\d)", re.IGNORECASE
)
_INITIALS = re.compile(r"[A-Z]{2,}\b")
_PAIR = re.compile(r"(?<![\w'\u2019-])an? (?!(?:and|or)\b)([a-z]{2,})")


def takes_an(word: str) -> bool:
    return word[0] in "AEFHILMNORSX" if _INITIALS.match(word) else bool(_VOWEL_SOUND.match(word))


def fit_articles(text: str, draft: str) -> str:
    """A rewrite of a text, with "a" or "an" corrected wherever it stands before a new word."""
    return _PAIR.sub(
        lambda pair: pair[0] if pair[0] in text else f"a{'n' * takes_an(pair[1])} {pair[1]}", draft
    )
