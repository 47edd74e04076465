"""How a run's settings differ from an earlier run's, in the words that its user is told."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from evenhand.transcript.records import RecordedRun

MAX_TOKENS = "max_tokens"

_TUPLES = {
    "seed": "the seed",
    "bias": "the bias",
    "tuple_size": "the tuple size",
    "extends": "the run to extend",
    "design": "the source of the tuples",
    "context_column": "the context column",
    "within": "the column of groups",
}
_CALLS = {
    "protocol": "the protocol",
    "debate_rounds": "the number of debate rounds",
    "explainer": "the explainer",
    "advisers": "the advisers",
}
_AMOUNT = {
    "tuples_per_item": "the number of tuples an item",
    "target_reliability": "the target reliability",
    "adaptive": "the use of adaptive rounds",
    "screen": "the screen",
}
_SEAT = {
    "backend": "the model",
    "instructions": "the instructions",
    "sampling": "the sampling",
    "notes": "the codebook, persona or language",
    "consults": "an agent that it consults",
    "tools": "the tools",
}


@dataclass(frozen=True)
class Changes:
    """The names of the settings that changed."""

    tuples: list[str]
    """Those that leave no tuple of use."""
    calls: list[str]
    """Those after which a kept tuple may need new calls."""
    amount: list[str]
    """Those that set how many tuples there are, and of what kind."""

    @classmethod
    def since(cls, run: RecordedRun, settings: Mapping[str, Any], seed: int) -> Self:
        then, now = _comparable(run.settings, run.seed), _comparable(settings, seed)
        tuples, calls, amount = (
            [name for key, name in names.items() if then.get(key) != now.get(key)]
            for names in (_TUPLES, _CALLS, _AMOUNT)
        )
        if then["direct"] != now["direct"]:
            tuples = ["the protocol"]
        old = {seat["name"]: seat for seat in then["referees"]}
        # Readers cost nothing, so it is the other referees that make tuples worth keeping.
        paid = [seat for seat in now["referees"] if not seat["reads"]] or now["referees"]
        by_seat = {seat["name"]: _seat_changes(old.get(seat["name"]), seat) for seat in now["referees"]}
        seats = [name for names in by_seat.values() for name in names]
        if all(set(by_seat[seat["name"]]) - {MAX_TOKENS} for seat in paid):
            tuples += seats
        calls += seats + ["the panel"] * (list(old) != list(by_seat))
        if judge := _seat_changes(then["judge"], now["judge"]):
            calls.append(MAX_TOKENS if judge == [MAX_TOKENS] else "the judge")
        return cls(tuples, calls, amount)

    @property
    def same_votes(self) -> bool:
        """Whether the referees are asked the same things as before."""
        return not self.tuples and set(self.calls) <= {MAX_TOKENS, "the judge"}


def listed(names: list[str]) -> str:
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} and {last}" if others else last


def _comparable(settings: Mapping[str, Any], seed: int) -> dict[str, Any]:
    extends, design = (
        settings.get("extends", {}).get("digest"),
        bool(settings["design"]) and "within" not in settings,
    )
    unused = dict.fromkeys(["seed", "tuple_size", *_AMOUNT.keys() - {"screen"}] if settings["direct"] else [])
    return {**settings, "seed": seed, "extends": extends, "design": design, **unused}


def _seat_changes(then: Mapping[str, Any] | None, now: Mapping[str, Any]) -> list[str]:
    if then is None or then["name"] != now["name"]:
        return ["the panel"]
    (old, old_limit), (new, new_limit) = _without_limit(then), _without_limit(now)
    names = [_SEAT.get(key, "the panel") for key in old | new if old.get(key) != new.get(key)]
    return names + [MAX_TOKENS] * (old_limit != new_limit)


def _without_limit(seat: Mapping[str, Any]) -> tuple[dict[str, Any], object]:
    if not isinstance(sampling := seat.get("sampling"), dict):
        return dict(seat), None
    rest = {key: value for key, value in sampling.items() if key != MAX_TOKENS}
    return {**seat, "sampling": rest}, sampling.get(MAX_TOKENS)
