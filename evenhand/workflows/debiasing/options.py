"""From the user's choices to a protocol."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Literal, TypedDict, get_args

from evenhand.agents.base import Agent
from evenhand.agents.explainer import AnyExplainer, as_explainer
from evenhand.agents.llm import LLMAgent
from evenhand.agents.panel.reader import Passage
from evenhand.agents.rewriting.checker import Checker, Objections
from evenhand.agents.rewriting.debiaser import Brief, Debiaser, Rewrite
from evenhand.agents.rewriting.editor import Editor
from evenhand.agents.rewriting.matcher import Change
from evenhand.agents.rewriting.refiller import Refiller
from evenhand.config.chat import choose_chat
from evenhand.config.schema import AnyConfig, Config
from evenhand.core.errors import UsageError
from evenhand.core.models import Model
from evenhand.protocols.engine import Conversation
from evenhand.protocols.rewriting import Debiased, RewriteAgents, rewrite, rewrite_unaided
from evenhand.runs.options import check_keywords

Rewriting = Literal["checked", "single", "bare", "refill"]
RewritingProtocol = Callable[[Conversation, Passage], Awaitable[Debiased]]


class Options(TypedDict, total=False):
    """What shapes a debiasing."""

    rewriting: Rewriting
    """"checked" (the default), UMAD's "single" pass, its "bare" baseline, or "refill", with no chat model."""
    model: Model | None
    """The debiaser's. With no model, config or debiaser, a local chat model writes."""
    config: AnyConfig | None
    debiaser: Agent[Brief, Rewrite] | None
    checker: Agent[Change, Objections] | None
    words: int
    """How many of the ranked words the debiaser is given. By default, 5."""
    tries: int
    """Rewrites of one sentence under "checked". By default, 3."""


def make_protocol(
    explainer: AnyExplainer | None, options: Options
) -> tuple[RewritingProtocol, list[Agent[Any, Any]]]:
    """The protocol, and who takes part in it."""
    check_keywords(options, Options)
    rewriting, words, tries = (
        options.get("rewriting", "checked"),
        options.get("words", 5),
        options.get("tries", 3),
    )
    check_rewriting(rewriting)
    if words < (rewriting == "refill") or tries < 1:
        raise UsageError("Use --tries of 1 or more, and --words of 0 or more (1 or more to refill).")

    debiaser = seat_debiaser(options)
    if rewriting == "bare":
        if not isinstance(debiaser, LLMAgent):
            raise UsageError("--rewriting bare needs a debiaser with a chat model; give --model.")
        editor = Editor("editor", debiaser.model, **debiaser.sampling)
        return partial(rewrite_unaided, editor=editor), [editor]
    if explainer is None:
        raise UsageError("Give --explainer, the folder that `evenhand train` wrote.")
    finder = as_explainer(explainer)
    checker = None if rewriting == "single" else options.get("checker") or Checker()
    if rewriting == "refill":
        debiaser, tries = Refiller(finder), 1  # It would only make the same choices again.
    agents = RewriteAgents(finder, debiaser, checker, words, tries)
    return partial(rewrite, agents=agents), [finder, debiaser, *([checker] if checker else [])]


def check_rewriting(rewriting: str) -> None:
    if rewriting not in get_args(Rewriting):
        raise UsageError(f"There is no rewriting {rewriting!r}; use {', '.join(get_args(Rewriting))}.")


def seat_debiaser(options: Options) -> Agent[Brief, Rewrite]:
    model, config, debiaser = options.get("model"), options.get("config"), options.get("debiaser")
    if sum(choice is not None for choice in (model, config, debiaser)) > 1:
        raise UsageError("Give only one of a model, a config and a debiaser.")
    if config is not None:
        debiaser = Config.load(config).seat_debiaser()
    model, sampling, _ = choose_chat(model, None)
    return debiaser or Debiaser("debiaser", model, **sampling)
