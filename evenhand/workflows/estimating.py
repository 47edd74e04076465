"""Dry runs of the built-in roles, whose made-up replies are as long as a model's would be."""

from collections.abc import Collection, Iterable
from typing import Any

from evenhand.agents.explainer import Text
from evenhand.agents.feedback.parser import Feedback, Meaning
from evenhand.agents.feedback.rationalizer import Phrases, Sought
from evenhand.agents.llm import LLMAgent
from evenhand.agents.panel.passage import Passage
from evenhand.agents.panel.referee import Lineup
from evenhand.agents.rewriting.debiaser import Brief, Edit, Rewrite
from evenhand.agents.swapping.extractor import Named, Naming
from evenhand.agents.swapping.messages import Slots
from evenhand.agents.swapping.spotting import PRONOUNS, Spotter
from evenhand.agents.swapping.substituter import Suggestion, Suggestions, Wanted
from evenhand.core.context import Responder
from evenhand.core.messages import Message
from evenhand.runs.dry_run import REASON, Simulation
from evenhand.runs.estimate import REPLY_TOKENS, Estimate

SHARE_BIASED = 0.5
"""What is assumed where no explainer can say."""


class TypicalReplies(Simulation):
    """Replies for the chat models of the built-in roles. `spotter` stands in for one that finds keywords."""

    sample_size = 500

    def __init__(self, skipped: Collection[object] = (), spotter: Spotter | None = None) -> None:
        super().__init__(seed=0)
        self.skipped, self._spotter = skipped, spotter

    def reply(self, agent: Responder[Any, Any], request: Message) -> Any:
        match request:
            case Lineup(texts=texts):
                return request.vote_by(list(range(len(texts))), REASON)
            case Brief(text=text):
                return Rewrite(rewrite=text)
            case Passage(text=text) if agent.reply_type is Edit:
                biased = self.random.random() < SHARE_BIASED
                return Edit(biased=biased, rewrite=text if biased else "")
            case Text(text=text) if self._spotter and agent.reply_type is Naming:
                found = (
                    each for each in self._spotter.spot(text, ()) if not each.entity.startswith(PRONOUNS)
                )
                named = (
                    Named(words=each.text, group=f"{each.category}/{each.subcategory}") for each in found
                )
                return Naming(keywords=tuple(dict.fromkeys(named)))
            case Slots():
                return request
            case Wanted(groups=groups):
                offers = (Suggestion(group=group, words=group.partition("/")[2]) for group in groups[:3])
                return Suggestions(alternatives=tuple(offers))
            case Sought(text=text):
                return Phrases(task=tuple(text.split()[-6:]), bias=tuple(text.split()[:3]))
            case Feedback() if isinstance(agent, LLMAgent) and agent.reply_type is Meaning:
                things, described = (
                    part["properties"] for part in agent.schema(request)["properties"].values()
                )
                return Meaning(stances=dict.fromkeys(things, "neither"), meant=dict.fromkeys(described, ()))
        return super().reply(agent, request)

    def written(self, reply: object) -> float:
        content = reply.model_dump_json() if isinstance(reply, Message) else REASON
        return REPLY_TOKENS if REASON in content else len(content) / 4


async def estimate_requests(
    requests: Iterable[tuple[Responder[Any, Any], Message]], skipped: Collection[object] = ()
) -> Estimate:
    """What it takes to put each request to its agent."""
    simulation = TypicalReplies(skipped)
    for request in requests:
        await simulation.converse(lambda talk, pair: talk.ask(*pair), request, 1)
    return Estimate.of(simulation.load(None))
