"""An AutoGen `GraphFlow` of `AssistantAgent`s. It stores nothing."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.messages import BaseChatMessage
from autogen_agentchat.teams import DiGraphBuilder, GraphFlow
from autogen_core.model_context import UnboundedChatCompletionContext
from autogen_core.models import LLMMessage, ModelInfo, UserMessage
from autogen_ext.models.openai import OpenAIChatCompletionClient

from contenders.debate import (
    JUDGE,
    JUDGING,
    REFEREES,
    VOTING,
    Debates,
    Role,
    Setup,
    judge_prompt,
    referee_prompt,
    side_by_side,
)
from evenhand import Lineup, Ruling, Vote
from support.provider import API_KEY

MODEL_INFO = ModelInfo(
    family="unknown", vision=False, function_calling=False, json_output=True, structured_output=True
)


class TaskOnly(UnboundedChatCompletionContext):
    """A team shows everyone everything, but a referee must not see the other votes."""

    async def get_messages(self) -> list[LLMMessage]:
        return (await super().get_messages())[:1]


class VotesSoFar(UnboundedChatCompletionContext):
    """Folds the referees' messages into the judge's one prompt."""

    def __init__(self, lineup: Lineup) -> None:
        super().__init__()
        self._lineup = lineup

    async def get_messages(self) -> list[LLMMessage]:
        said = {message.source: message.content for message in await super().get_messages()}
        votes = [Vote.model_validate_json(said[name]) for name in REFEREES if name in said]
        return [UserMessage(content=judge_prompt(self._lineup, votes), source="user")]


def ruling_in(message: BaseChatMessage) -> Ruling:
    return Ruling.model_validate_json(message.to_text())


def team(clients: dict[str, OpenAIChatCompletionClient], lineup: Lineup) -> GraphFlow:
    """Agents keep their history, so each debate needs its own. The clients are shared."""
    first, second, third = (
        AssistantAgent(name, clients[name], system_message=VOTING.system, model_context=TaskOnly())
        for name in REFEREES
    )
    judge, last_judge = (
        AssistantAgent(name, clients[JUDGE], system_message=JUDGING.system, model_context=VotesSoFar(lineup))
        for name in ("judge", "last_judge")
    )
    graph = DiGraphBuilder()
    for agent in (first, second, judge, third, last_judge):
        graph.add_node(agent)
    graph.add_edge(first, judge).add_edge(second, judge)
    graph.add_edge(judge, third, condition=lambda message: not ruling_in(message).decided)
    graph.add_edge(third, last_judge)
    return GraphFlow(graph.get_participants(), graph.build())


@asynccontextmanager
async def debates(setup: Setup) -> AsyncIterator[Debates]:
    def client(model: str, role: Role) -> OpenAIChatCompletionClient:
        # A ready schema costs less than `output_content_type`, which derives one for every call.
        return OpenAIChatCompletionClient(
            model=model,
            base_url=setup.url,
            api_key=API_KEY,
            model_info=MODEL_INFO,
            response_format=role.response_format,
            http_client=setup.http_client(),
        )

    clients = {name: client(name, VOTING) for name in REFEREES} | {JUDGE: client(JUDGE, JUDGING)}

    async def debate(lineup: Lineup) -> Ruling:
        result = await team(clients, lineup).run(task=referee_prompt(lineup))
        return ruling_in(result.messages[-1])

    try:
        yield side_by_side(debate, setup)
    finally:
        for each in clients.values():
            await each.close()
