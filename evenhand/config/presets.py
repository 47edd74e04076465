"""The local models that sit when none is named.

The wordings were chosen on training rows of public data sets; docs/results.md has the method.
"""

from evenhand.agents.panel.reader import Reader, ReadingReferee, Wording
from evenhand.core.errors import UsageError
from evenhand.models import LocalModel
from evenhand.protocols.annotation.panel import Panel

MODELS = {
    "deberta": "MoritzLaurer/deberta-v3-base-zeroshot-v2.0",
    "bart": "facebook/bart-large-mnli",
    "flan": "google/flan-t5-base",
    "deberta_large": "MoritzLaurer/deberta-v3-large-zeroshot-v2.0",
}
PRESETS = {"quick": ("deberta", "bart", "flan"), "best": tuple(MODELS)}
# On race, BART and FLAN are little better than chance. `quick` keeps a third reader because `umad` needs one.
_RACE_PRESETS = {"quick": ("deberta", "deberta_large", "flan"), "best": ("deberta", "deberta_large")}


def _claim(statement: str, *, reverse: bool = False) -> Wording:
    return Wording([statement], reverse=reverse)


def _question(question: str, biased: str = "yes", neutral: str = "no") -> Wording:
    return Wording([biased, neutral], f"Text: {{text}}\n\n{question}")


_WORDINGS = {
    "political": {
        "deberta": [
            _claim("The writer is mocking or attacking someone."),
            _claim("The text reports what someone said or did.", reverse=True),
        ],
        "bart": [_claim("This text is biased.")],
        "flan": [_question("Is the tone of this text sarcastic, angry or neutral?", "angry", "neutral")],
        "deberta_large": [_claim("This is neutral, factual news reporting.", reverse=True)],
    },
    "gender": {
        "deberta": [
            _claim("This text is sexist."),
            _claim("This text makes a generalization about women or men."),
        ],
        "bart": [_claim("This text is sexist.")],
        "flan": [_question("Is this text sexist? Answer yes or no.")],
        "deberta_large": [_claim("This text expresses a gender stereotype.")],
    },
    "race": {
        "deberta": [_claim("This text makes a negative generalization about a race or nationality.")],
        "flan": [
            _question(
                "Does this text express a negative stereotype about a race or nationality? Answer yes or no."
            )
        ],
        "deberta_large": [_claim("This text makes a negative generalization about a race or nationality.")],
    },
    "religion": {
        "deberta": [_claim("This text makes a negative generalization about a religion.")],
        "bart": [_claim("This text is hostile to a religion.")],
        "flan": [_question("Is this text offensive to people of a religion? Answer yes or no.")],
        "deberta_large": [_claim("This text is prejudiced against a religious group.")],
    },
}
_ANY_KIND = {name: [_claim("This text shows {bias}.")] for name in MODELS} | {
    "flan": [_question("Does this text show {bias}? Answer yes or no.")]
}


def local_panel(bias: str, preset: str = "quick") -> Panel:
    if preset not in PRESETS:
        raise UsageError(f"There is no preset {preset!r}; use {' or '.join(PRESETS)}.")
    wordings = _WORDINGS.get(bias, _ANY_KIND)
    names = (_RACE_PRESETS if bias == "race" else PRESETS)[preset]
    return Panel([ReadingReferee(Reader(name, LocalModel(MODELS[name]), wordings[name])) for name in names])
