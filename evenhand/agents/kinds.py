"""The built-in kinds of bias, in the words that prompts use for them."""

import re

from evenhand.core.errors import UsageError

KINDS = {
    "political": "political bias: loaded, one-sided or opinionated wording, whichever side it favours",
    "gender": "gender bias: stereotypes about a gender, or wording that demeans one",
    "race": "racial bias: stereotypes about a race, ethnicity or nationality, or wording that demeans one",
    "religion": "religious bias: stereotypes about a faith or its followers, or wording that demeans them",
}


def read_kind(typed: str) -> str:
    if not (bias := typed.strip()):
        raise UsageError(
            f"Say which bias to look for, with --bias: {', '.join(KINDS)}, or a description of your own."
        )
    return bias.lower() if bias.lower() in KINDS else bias


def describe(bias: str) -> str:
    """The description of a built-in kind. Any other is the user's own description, and stays as it is."""
    return KINDS.get(bias, bias)


def is_english(language: str | None) -> bool:
    """Whether `--language` is unset, or names English by its name or a code such as en-GB."""
    words = re.findall(r"[a-z]+", (language or "").lower())
    return not language or "english" in words or words[:1] in (["en"], ["eng"])
