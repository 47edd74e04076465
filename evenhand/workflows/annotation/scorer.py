"""How a run turns votes into scores."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from evenhand.scaling import Fit, Floats, Judgements, Method, fit_likelihood, score_items
from evenhand.workflows.annotation.scale import Scale


class Scorer(NamedTuple):
    """As much of a plan as it takes to turn votes into scores. It can be read back from the settings."""

    is_direct: bool
    method: Method
    referees: list[str]
    readers: list[str]
    all_vote: bool = False
    is_split: bool = False
    scale: Scale | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any], scale: Scale | None) -> "Scorer":
        seats = settings["referees"]
        readers = [seat["name"] for seat in seats if seat["reads"]]
        names = [seat["name"] for seat in seats]
        all_vote, is_split = "all_vote" in settings, "split" in settings
        return cls(settings["direct"], settings["method"], names, readers, all_vote, is_split, scale)

    def fit(self, votes: Judgements) -> Fit:
        return fit_likelihood(votes, self.scale.known if self.scale else None)

    def score(self, votes: Judgements) -> tuple[Floats, Floats]:
        return self.fit(votes).scores() if self.scale else score_items(votes, self.method)
