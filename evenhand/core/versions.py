"""The version of each built-in role, prompt, preset and output layout.

A folder keeps the versions that it began with, so that it resumes without paying again. To change what a
part sends or writes, raise its number in `LATEST`, and put the values that it replaces in `EARLIER`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from evenhand.core.earlier import EARLIER

T = TypeVar("T")

LATEST = {
    "annotate outputs": 1,
    "augment outputs": 2,  # 1 had no dropped.csv.
    "debias outputs": 2,
    "explain outputs": 1,
    "predict outputs": 1,
    "bias descriptions": 1,
    "chat model": 2,
    "local runtime": 2,
    "presets": 2,
    "references": 2,  # Each row of references.csv names the version that added it.
    "fingerprints": 2,  # 1 left an agent's lists and other data out of run ids.
    "raters": 2,  # 1 left out a custom referee's instructions.
    "rewriting": 2,  # 1 rewrote quotations, showed no neighbouring sentences, and attributed nothing.
    "swapping": 2,  # 1 had no checker.
    # The built-in roles, by their `stored_as` names.
    "Adviser": 1,
    "AutoGenAgent": 1,
    "BriefReferee": 1,
    "Checker": 2,
    "Classifier": 1,
    "ComparingReferee": 1,
    "Debiaser": 2,
    "Editor": 1,
    "Explainer": 1,
    "ExplainerGuard": 1,
    "Extractor": 1,
    "FeedbackParser": 1,
    "GapFiller": 1,
    "LLMAgent": 1,
    "LLMExtractor": 1,
    "LLMJudge": 1,
    "LLMRationalizer": 1,
    "LLMSubstituter": 1,
    "Marker": 1,
    "Matcher": 1,
    "NounReader": 1,
    "Rater": 1,
    "Rationalizer": 1,
    "Reader": 1,
    "ReadingReferee": 1,
    "RefereeGuard": 1,
    "Refiller": 1,
    "RuleJudge": 1,
    "Substituter": 1,
    "SwapChecker": 1,
    "SyntaxParser": 1,
    "Tagger": 1,
    "Thesaurus": 1,
    "TieBreaker": 1,
    "Tool": 1,
    "ZeroShotExplainer": 1,
    "_Highlighter": 1,
    "_Interpreter": 1,
    "_Namer": 2,
    "_Suggester": 2,
}

_IN_USE: ContextVar[Mapping[str, int]] = ContextVar("versions", default=LATEST)


def in_use(part: str) -> int:
    """The version of a part in the folder that is being run. A folder that lists none has the first."""
    return _IN_USE.get().get(part, 1)


def all_in_use() -> tuple[tuple[str, int], ...]:
    """Every version in use, as a key for caching what depends on them."""
    return tuple(_IN_USE.get().items())


def versioned(part: str, name: str, latest: T) -> T:
    """A value as the folder's version of a part had it: the one in `EARLIER`, or else `latest`."""
    earlier = (EARLIER.get((part, version), {}) for version in range(in_use(part), LATEST[part]))
    return next((values[name] for values in earlier if name in values), latest)


@contextmanager
def using(versions: Mapping[str, int]) -> Iterator[None]:
    """Make `in_use` answer with a folder's versions, in this task and in those that it starts."""
    token = _IN_USE.set(versions)
    try:
        yield
    finally:
        _IN_USE.reset(token)
