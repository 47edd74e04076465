"""The options and seats that can have no effect on an annotation."""

from typing import Any

from evenhand.agents.base import Agent
from evenhand.agents.panel.briefing import is_local_reader
from evenhand.runs.options import NO_BUDGET, Unused
from evenhand.runs.seats import model_of
from evenhand.scaling.selection import OPENING_ROUNDS
from evenhand.workflows.annotation.plan import Plan

_OF_TUPLES = ("tuples", "within", "tuple_size", "tuples_per_item", "adaptive", "method", "target_reliability")


def unused_options(plan: Plan) -> Unused:
    panel, options, defaults, under = plan.panel, plan.options, plan.defaults, f"under {plan.protocol_name}"
    only_readers = all(map(is_local_reader, panel.referees))
    few_tuples = plan.amounts.tuples_per_item * plan.tuple_size <= OPENING_ROUNDS
    rules = (
        (_OF_TUPLES, plan.is_direct, f"{under}, which rates each text alone"),
        (
            ["tuples_per_item", "adaptive"],
            options.tuples is not None and not plan.screen,
            "with --tuples, which are asked as they are",
        ),
        (["tuple_size"], options.tuple_size != plan.tuple_size, "with --tuples, which have their own size"),
        (["adaptive"], not plan.can_adapt, "here, since the tuples are random in any case"),
        (["target_reliability"], not panel.comparers and plan.method == "model", "on readers, who read once"),
        (["target_reliability"], few_tuples, "on so few tuples"),
        (["debate_rounds"], not defaults.takes_rounds, "without --protocol debate or discussion"),
        (["explainer"], not defaults.uses_explainer, "without --protocol debate"),
        (["debate_rounds", "explainer"], not panel.comparers, "on readers, which never revise a vote"),
        (["language"], not panel.chat_referees, "on this panel, whose referees write no reasons"),
        (["retry_refused"], only_readers, "on local readers, which never refuse"),
    )
    unused: Unused = {}
    for names, applies, why in rules:
        for name in names if applies else ():
            unused.setdefault(name, why)
    # These two take their defaults from the protocol, and a default may always be spelled out.
    if options.tuples_per_item == plan.amounts.usual_tuples_per_item:
        unused.pop("tuples_per_item", None)
    if options.method in (defaults.method, "mle"):  # Ratings alone are averaged, which goes by that name.
        unused.pop("method", None)
    return unused | (NO_BUDGET if only_readers or _all_local(plan) else {}) | _unused_seats(plan)


def _all_local(plan: Plan) -> bool:
    """Whether every model is known to be local. A referee with no `model` might call any."""
    seats: list[Agent[Any, Any]] = [*plan.panel.referees, plan.panel.judge, *plan.panel.advisers]
    models = filter(None, map(model_of, seats))
    return all(map(model_of, plan.panel.referees)) and not any(model.metered for model in models)


def _unused_seats(plan: Plan) -> Unused:
    panel, defaults, config = plan.panel, plan.defaults, plan.seating.config
    under, unused = f"under {plan.protocol_name}", {}
    for adviser in panel.advisers:
        if not defaults.uses_advisers:
            unused[f"The adviser {adviser.name}"] = "without --protocol discussion"
        elif not panel.comparers:
            unused[f"The adviser {adviser.name}"] = "on readers, which never revise a vote"
    if defaults.most_referees and not plan.options.preset:  # A user cannot take a seat out of a preset.
        for referee in panel.referees[defaults.most_referees :]:
            unused[f"The referee {referee.name}"] = f"{under}, which hears the first {defaults.most_referees}"
    if config is None:
        return unused
    needed = defaults.comparers_for_judge
    is_heard = needed is not None and len(panel.comparers) >= needed
    # Flags such as --reply-tokens make a config whose judge is seated like its referees.
    if config.judge and config.judge not in config.referees and not is_heard:
        unused["The config's [judge]"] = f"{under} with these referees"
    if config.referees:
        seats = filter(None, [*config.referees, *config.advisers, config.judge, config.debiaser])
        for alias in sorted(config.models.keys() - {seat.model for seat in seats}):
            unused[f"The config's model {alias}"] = "while no seat names it"
    return unused
