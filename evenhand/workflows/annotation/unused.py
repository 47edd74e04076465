"""Options that were given and can have no effect. They are warned of, since earlier releases took them."""

from collections.abc import Iterator
from typing import Any

from evenhand.agents.base import Agent
from evenhand.agents.kinds import is_english
from evenhand.agents.panel.brief import BriefReferee
from evenhand.agents.panel.briefing import is_local_reader
from evenhand.runs.seats import model_of
from evenhand.scaling.adaptive import OPENING_ROUNDS
from evenhand.workflows.annotation.options import Options
from evenhand.workflows.annotation.plan import Plan

_DEFAULTS = {"debate_rounds": 2, "tuple_size": 4, "adaptive": True, "seed": 0, "retry_refused": False}
_OF_TUPLES = ("tuples", "within", "tuple_size", "tuples_per_item", "adaptive", "method")


def unused_options(plan: Plan, options: Options) -> Iterator[str]:
    panel, under = plan.panel, f"under {plan.protocol_name}"
    seats: list[Agent[Any, Any]] = [*panel.referees, panel.judge, *panel.advisers]
    models = list(filter(None, map(model_of, seats)))
    are_local = all(map(is_local_reader, panel.referees)) or (models and not any(m.metered for m in models))
    rules = (
        (_OF_TUPLES, plan.is_direct, f"{under}, which rates each text alone"),
        (["seed"], plan.is_direct and not plan.pilot_for, f"{under}, which draws nothing"),
        (
            ["tuples_per_item", "adaptive"],
            options.get("tuples") is not None,
            "with --tuples, which are asked as they are",
        ),
        (
            ["tuple_size"],
            options.get("tuple_size") != plan.tuple_size,
            "with --tuples, which have their own size",
        ),
        (["adaptive"], not plan.can_adapt, "here, since the tuples are random in any case"),
        (
            ["target_reliability"],
            plan.tuples_per_item * plan.tuple_size <= OPENING_ROUNDS,
            "on so few tuples",
        ),
        (["debate_rounds"], not plan.defaults.takes_rounds, f"{under}; use --protocol debate or discussion"),
        (["debate_rounds", "explainer"], not panel.comparers, "on readers, which never revise a vote"),
        (["language"], not panel.chat_referees, "on this panel, whose referees write no reasons"),
        (["max_cost", "max_calls"], are_local, "on local models, which count towards no budget"),
        (
            ["retry_refused"],
            all(map(is_local_reader, panel.referees)),
            "on local readers, which never refuse",
        ),
    )
    for name, value in options.items():
        if value is not None and not (name in _DEFAULTS and value == _DEFAULTS[name]):
            flag = "--no-adaptive" if name == "adaptive" else f"--{name.replace('_', '-')}"
            if why := next((why for names, applies, why in rules if applies and name in names), None):
                yield f"{flag} has no effect {why}."
    yield from _unused_seats(plan)
    if not is_english(language := plan.seating.language):
        for referee in panel.referees:
            if is_local_reader(referee) or isinstance(referee, BriefReferee):
                yield f"{referee.name} is a local model made for English, and is unreliable in {language}."


def _unused_seats(plan: Plan) -> Iterator[str]:
    panel, defaults, config, under = (
        plan.panel,
        plan.defaults,
        plan.seating.config,
        f"under {plan.protocol_name}",
    )
    if panel.advisers and not defaults.uses_advisers:
        yield f"Advisers are not heard {under}; use --protocol discussion."
    elif panel.advisers and not panel.comparers:
        yield "Advisers are not heard by readers, which never revise a vote."
    if (most := defaults.most_referees) and len(panel.referees) > most:
        yield f"Only the first {most} referees are heard {under}."
    needed = defaults.comparers_for_judge
    if config and config.judge and (needed is None or len(panel.comparers) < needed):
        yield f"The config's [judge] is never heard {under} with these referees."
    if config and config.referees:
        seats = filter(None, [*config.referees, *config.advisers, config.judge, config.debiaser])
        for alias in sorted(config.models.keys() - {seat.model for seat in seats}):
            yield f"The config's model {alias} has no effect, since no seat names it."
