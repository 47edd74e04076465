"""A LangGraph graph, compiled once, with a thread in its SQLite checkpointer for each debate."""

import operator
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from typing import Annotated, Any, TypedDict
from uuid import uuid4

from langchain_core.runnables import Runnable
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import END, START, StateGraph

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


class State(TypedDict):
    lineup: Lineup
    votes: Annotated[list[Vote], operator.add]
    ruling: Ruling


async def vote(model: Runnable, state: State) -> dict[str, Any]:
    reply = await model.ainvoke([("system", VOTING.system), ("user", referee_prompt(state["lineup"]))])
    return {"votes": [Vote.model_validate_json(reply.content)]}


async def rule(model: Runnable, state: State) -> dict[str, Any]:
    prompt = judge_prompt(state["lineup"], state["votes"])
    reply = await model.ainvoke([("system", JUDGING.system), ("user", prompt)])
    return {"ruling": Ruling.model_validate_json(reply.content)}


async def after_ruling(state: State) -> str:
    """A coroutine, since LangGraph would hand a plain function to a thread."""
    return END if state["ruling"].decided else REFEREES[-1]


def build(models: dict[str, Runnable]) -> StateGraph:
    first, second, third = REFEREES
    graph = StateGraph(State)
    for name in REFEREES:
        graph.add_node(name, partial(vote, models[name]))
    for name in ("judge", "last_judge"):
        graph.add_node(name, partial(rule, models[JUDGE]))
    graph.add_edge(START, first).add_edge(START, second).add_edge([first, second], "judge")
    graph.add_conditional_edges("judge", after_ruling)
    return graph.add_edge(third, "last_judge").add_edge("last_judge", END)


@asynccontextmanager
async def debates(setup: Setup) -> AsyncIterator[Debates]:
    async with (
        setup.http_client() or nullcontext() as http_client,
        AsyncSqliteSaver.from_conn_string(str(setup.folder / "checkpoints.sqlite")) as saver,
    ):

        def model(name: str, role: Role) -> Runnable:
            chat = ChatOpenAI(model=name, base_url=setup.url, api_key=API_KEY, http_async_client=http_client)
            # A ready schema costs less than `with_structured_output`, which adds a parser to the chain.
            return chat.bind(response_format=role.response_format)

        saver.serde = JsonPlusSerializer(allowed_msgpack_modules=[Lineup, Vote, Ruling])
        models = {name: model(name, VOTING) for name in REFEREES} | {JUDGE: model(JUDGE, JUDGING)}
        graph = build(models).compile(checkpointer=saver)

        async def debate(lineup: Lineup) -> Ruling:
            state = await graph.ainvoke({"lineup": lineup}, {"configurable": {"thread_id": str(uuid4())}})
            return state["ruling"]

        yield side_by_side(debate, setup)
