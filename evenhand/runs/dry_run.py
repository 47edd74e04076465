"""A dry run: real protocols and prompts with made-up replies, which shows the calls that a run would make."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache
from random import Random
from typing import Any, NoReturn, cast

from evenhand.agents.base import Agent, capabilities
from evenhand.agents.identity import STORED_NAMES
from evenhand.agents.llm import LLMAgent
from evenhand.core.calls import Call, Reply
from evenhand.core.context import ReplyT, RequestT, Responder
from evenhand.core.encoding import encode
from evenhand.core.errors import UsageError, Waiting
from evenhand.core.logs import get_logger
from evenhand.core.messages import Message, adapter_for
from evenhand.core.models import Model
from evenhand.corpus import Corpus
from evenhand.protocols.engine import Conversation
from evenhand.protocols.engine.outcome import ItemT, Outcome, ResultT
from evenhand.runs.estimate import REPLY_TOKENS, TOOL_RESULT_TOKENS, TOOL_ROUNDS, Expected, Load
from evenhand.runs.run import Run
from evenhand.runs.stages import AnyProtocol, StageResult

REASON = "word " * (REPLY_TOKENS // 2)
_VALUES: dict[str, list[Any]] = {"string": [REASON], "boolean": [True, False], "array": [[]]}
_INSTEAD = "try a small real run with --max-calls"
_MOST_CALLS = 100
"""An agent that makes more for one request is waiting for words that a made-up reply will never have."""


class Simulation:
    """Runs conversations without calling a model, and notes each call to an endpoint."""

    skipped: Collection[object] = ()
    """Agents that are not run at all, since they would only load a local model."""
    sample_size = 200

    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.calls: dict[Model, list[Expected]] = defaultdict(list)
        self.shared: dict[tuple[str, str], Any] = {}

    async def converse(self, protocol: AnyProtocol[ItemT, ResultT], item: ItemT, times: float) -> ResultT:
        """Hold one conversation, which stands for `times` of them in the whole run."""
        try:
            return await protocol(_SimulatedConversation(self, times), item)
        except _CallMade:
            raise UsageError(
                f"A dry run cannot follow a protocol that calls a model itself; {_INSTEAD}."
            ) from None

    def reply(self, agent: Responder[Any, Any], request: Message) -> Any:
        """A reply in the place of a model's. By default, any that fits the reply's schema."""
        adapter = adapter_for(agent.reply_type)
        schema = adapter.json_schema()
        with suppress(ValueError, LookupError):
            return adapter.validate_python(self._value(schema, schema.get("$defs", {})))
        raise UsageError(f"A dry run cannot stand in for {agent.name}; {_INSTEAD}.")

    def text(self, call: Call) -> str:
        """What a model might write in answer to a call."""
        return encode(self._value(call.schema, call.schema.get("$defs", {}))) if call.schema else REASON

    def written(self, reply: object) -> float:
        """The tokens that a model would write in the place of a made-up reply."""
        return REPLY_TOKENS

    def load(self, max_cost: float | None) -> Load:
        return Load.together([Load.of(model, calls, max_cost) for model, calls in self.calls.items()])

    def _value(self, schema: Mapping[str, Any], definitions: Mapping[str, Any]) -> Any:
        match schema:
            case {"$ref": reference}:
                return self._value(definitions[reference.rpartition("/")[2]], definitions)
            case {"anyOf": [first, *_]}:
                return self._value(first, definitions)
            case {"properties": fields}:
                return {name: self._value(fields[name], definitions) for name in schema.get("required", ())}
            case {"type": "integer" | "number"} if "enum" not in schema:
                return schema.get("minimum", 1)
        return self.random.choice(schema.get("enum") or _VALUES[schema["type"]])


async def simulate_stages(
    stages: Callable[[Run], Awaitable[Any]], corpus: Corpus, simulation: Simulation
) -> None:
    """Run a workflow's stages on a sample of its corpus, up to where it would write its files."""
    sample, _ = corpus.sample(simulation.sample_size, seed=0)
    with suppress(_Published):
        await stages(_DryRun(sample, simulation, len(corpus.texts) / max(len(sample.texts), 1)))


class _CallMade(Exception):
    """Ends a turn at a call that gets no made-up text."""


class _Published(Exception):
    """Ends a dry run."""


class _DryRun(Run):
    is_dry = True

    def __init__(self, corpus: Corpus, simulation: Simulation, times: float) -> None:
        self.corpus, self._simulation, self._times = corpus, simulation, times

    async def stage(
        self, name: str, protocol: AnyProtocol[ItemT, ResultT], items: Sequence[ItemT]
    ) -> StageResult[ItemT, ResultT]:
        results = [await self._simulation.converse(protocol, item, self._times) for item in items]
        return StageResult([Outcome(items[at], at, "", "done", result) for at, result in enumerate(results)])

    def publish(self, *_: object, **__: object) -> NoReturn:
        raise _Published


class _SimulatedConversation(Conversation):
    def __init__(self, simulation: Simulation, times: float) -> None:
        self.id, self.attempt, self.exchanges, self.random = "dry run", 1, [], simulation.random
        self.incomplete, self._simulation, self._times = False, simulation, times

    async def ask(self, agent: Responder[RequestT, ReplyT], request: RequestT) -> ReplyT:
        simulation = self._simulation
        if agent.shareable and (agent.name, repr(request)) in simulation.shared:
            return cast(ReplyT, simulation.shared[agent.name, repr(request)])
        reply: Any = None
        turn = _SimulatedTurn(self, simulation, agent)
        try:
            with suppress(Waiting, _CallMade):
                reply = None if agent in simulation.skipped else await agent.respond(request, turn)
        except Exception as error:
            if isinstance(error, UsageError) or not turn.calls:
                raise
            _warn_of_lost_calls(agent.name)
        reply = simulation.reply(agent, request) if reply is None else reply
        for consulted in capabilities(agent).consulted if isinstance(agent, Agent) else ():
            _warn_of_consulted(agent.name, consulted.name)
        for model, call in turn.calls:
            if model.metered:
                first = Expected(call, self._times, simulation.written(reply))
                simulation.calls[model] += [first, *_after_tools(first, agent)]
        if agent.shareable:
            simulation.shared[agent.name, repr(request)] = reply
        return cast(ReplyT, reply)

    def ruled_by(self, agent: Responder[Any, Any]) -> None:
        """Nothing is recorded."""

    def suspect_item(self) -> None:
        """No call is made, so none fails."""

    async def call(self, model: Model, call: Call) -> Reply:
        raise _CallMade


class _SimulatedTurn:
    """The `Context` of one agent, which notes its calls.

    A built-in `respond` ends at its first call. A user's own gets made-up texts, and so goes on.
    """

    def __init__(self, talk: Conversation, simulation: Simulation, agent: Responder[Any, Any]) -> None:
        self.calls: list[tuple[Model, Call]] = []
        self.ask = talk.ask
        self._simulation, self._name = simulation, agent.name
        owner = next((base for base in type(agent).__mro__ if "respond" in vars(base)), None)
        self._is_built_in = owner in STORED_NAMES

    async def call(self, model: Model, call: Call) -> Reply:
        self.calls.append((model, call))
        if self._is_built_in:
            raise _CallMade
        if len(self.calls) > _MOST_CALLS:
            raise UsageError(f"A dry run cannot tell when {self._name} stops calling its model; {_INSTEAD}.")
        return Reply("0" if call.answers else self._simulation.text(call), model.name)


@cache
def _warn_of_lost_calls(agent: str) -> None:
    get_logger().warning(
        f"{agent} could not read a made-up reply, so any later calls of its are not counted."
    )


@cache
def _warn_of_consulted(agent: str, consulted: str) -> None:
    get_logger().warning(
        f"{agent} may consult {consulted}. A dry run does not count that agent's calls; --max-cost does."
    )


def _after_tools(first: Expected, agent: Responder[Any, Any]) -> list[Expected]:
    """The calls that follow each round of tool calls. No tool is run, since it may have effects."""
    role = agent if isinstance(agent, LLMAgent) else LLMAgent
    return [
        first._replace(
            results=step * (REPLY_TOKENS + TOOL_RESULT_TOKENS),
            most_results=step * (first.call.max_tokens + role.max_tool_result / 4),
            is_likely=step <= TOOL_ROUNDS,
        )
        for step in range(1, role.max_tool_steps + 1)
        if first.call.tools
    ]
