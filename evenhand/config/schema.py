"""The TOML config: the models, and the role that each one takes."""

import os
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from evenhand.agents.base import Agent, capabilities
from evenhand.agents.discussion import Adviser
from evenhand.agents.identity import extend_fingerprint
from evenhand.agents.llm import LLMAgent
from evenhand.agents.panel.briefing import briefed
from evenhand.agents.panel.judge import LLMJudge, RuleJudge
from evenhand.agents.panel.passage import Passage
from evenhand.agents.panel.reader import Reader, ReadingReferee, Wording
from evenhand.agents.panel.referee import ComparingReferee
from evenhand.agents.panel.task import Task
from evenhand.agents.rewriting.debiaser import Brief, Debiaser, Rewrite
from evenhand.config import plugins
from evenhand.core.calls import CAP_SETTINGS, Price
from evenhand.core.encoding import encode
from evenhand.core.errors import UsageError
from evenhand.core.models import Model
from evenhand.corpus.files import read_toml
from evenhand.models import Endpoint, LocalModel
from evenhand.models.local.runtime import Quantization
from evenhand.protocols.annotation.panel import Panel


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: object) -> object:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in table if isinstance(table, dict) else ():
            if key not in known:
                close = get_close_matches(key, known, n=1)
                hint = f"did you mean {close[0]}?" if close else f"use {', '.join(known)}"
                raise ValueError(f"there is no key {key!r}; {hint}")
        return table


class _Price(_Table):
    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(None, ge=0)


class _Endpoint(_Table):
    name: str = Field(min_length=1)
    base_url: str | None = None
    api_key_env: str | None = None
    headers: dict[str, str] | None = Field(None, repr=False)
    headers_env: dict[str, str] | None = None
    rpm: float | None = None
    tpm: float | None = None
    concurrency: int | None = None
    timeout: float | None = None
    retries: int | None = None
    price: _Price | None = None
    batch: bool = False

    def build(self) -> Model:
        price = Price(**self.price.model_dump()) if self.price else None
        return Endpoint(**self.model_dump(exclude_none=True, exclude={"price"}), price=price)


class _Local(_Table):
    name: str = Field(min_length=1)
    revision: str | None = None
    device: str | None = None
    quantization: Quantization | None = None

    def build(self) -> Model:
        return LocalModel(self.name, **self.model_dump(exclude={"name"}))


class _Ray(_Table):
    actors: int | None = None
    cpus: float | None = None
    gpus: float | None = None


class _Wording(_Table):
    answers: list[str] = Field(min_length=1, max_length=2)
    prompt: str = Field("{text}", pattern=r"\{text\}")
    opening: str = ""
    reverse: bool = False


class _Task(_Table, Task):
    model_config = _Table.model_config


class _Seat(_Table):
    name: str | None = None
    model: str | None = None
    role: str | None = Field(None, alias="class")
    options: dict[str, Any] = {}
    persona: str = ""
    reads: bool = False
    wordings: list[_Wording] = []
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    max_tokens: int | None = Field(None, gt=0)
    reasoning_effort: str | None = None

    def build(self, name: str, models: dict[str, Model], usual: type[LLMAgent[Any, Any]]) -> Agent[Any, Any]:
        name = self.name or name
        if (self.model or not self.role) and self.model not in models:
            known = ", ".join(models) or "none yet: add an [endpoints.NAME] or a [local.NAME] table"
            raise UsageError(f"Set the model of the seat {name} to one that the config defines ({known}).")
        model = [models[self.model]] if self.model else []
        arguments = self.options | self.model_dump(
            exclude_none=True, exclude={"name", "model", "role", "options", "persona", "reads", "wordings"}
        )
        if len(caps := [cap for cap in CAP_SETTINGS if cap in arguments]) > 1:
            raise UsageError(f"The seat {name} has both {caps[0]} and {caps[1]}; keep one.")
        if self.wordings:
            arguments["wordings"] = [Wording(**wording.model_dump()) for wording in self.wordings]
        role: Any = plugins.load(self.role) if self.role else Reader if self.reads or self.wordings else usual
        try:
            agent = role(name, *model, **arguments)
        except TypeError as error:
            raise UsageError(f"The seat {name} cannot be filled ({error}); correct its keys.") from None
        if not isinstance(agent, Agent):
            raise UsageError(f"{self.role} does not make an agent; name a subclass of evenhand.Agent.")
        agent.fingerprint = extend_fingerprint(agent.fingerprint, encode(self.options))
        if self.reasoning_effort and model and isinstance(model[0], LocalModel):
            raise UsageError(
                f"reasoning_effort has no effect on {name}, since local models run with thinking off; "
                "remove it."
            )
        if self.persona and not (agent := briefed(agent, [self.persona])):
            raise UsageError(
                f"{name} has no system prompt to hold a persona; seat a chat model, or remove it."
            )
        return ReadingReferee(agent) if agent.request_type is Passage else agent


class Config(_Table):
    """A TOML config: the models, and which agent uses each."""

    endpoints: dict[str, _Endpoint] = {}
    local: dict[str, _Local] = {}
    referees: list[_Seat] = []
    judge: _Seat | None = None
    advisers: list[_Seat] = []
    debiaser: _Seat | None = None
    task: _Task | None = None
    ray: _Ray = _Ray()

    @classmethod
    def load(cls, path: "AnyConfig") -> "Config":
        if isinstance(path, Config):
            return path
        try:
            return cls.model_validate(read_toml(path))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(str(step + 1 if isinstance(step, int) else step) for step in first["loc"])
            problem = first["msg"].removeprefix("Value error, ")
            raise UsageError(f"In {path}{f', at {place}' if place else ''}: {problem}") from None

    @classmethod
    def of(cls, endpoint: dict[str, Any], sampling: dict[str, Any]) -> "Config":
        """A config in which one endpoint takes every role, with the same sampling in each."""
        seat = {"model": endpoint["name"], **sampling}
        tables = {"endpoints": {endpoint["name"]: endpoint}, "referees": [seat] * 3, "judge": seat}
        return cls.model_validate(tables)

    def panel(self) -> Panel:
        """The referees and the judge as listed. If only a model is listed, it takes every role."""
        models = self.models
        if self.referees:
            referees = [
                seat.build(f"referee_{number}", models, ComparingReferee)
                for number, seat in enumerate(self.referees, 1)
            ]
            chat = _first_chat_agent(referees)
            panel = Panel(referees, LLMJudge("judge", chat.model) if chat else RuleJudge("judge"))
        elif len(models) == 1:
            panel = Panel.of(*models.values())
        else:
            raise UsageError("The config seats nobody; add a [[referees]] table for each referee.")
        judge = self.judge.build("judge", models, LLMJudge) if self.judge else panel.judge
        advisers = [seat.build(f"adviser_{n}", models, Adviser) for n, seat in enumerate(self.advisers, 1)]
        return Panel(panel.referees, judge, advisers=advisers)

    @property
    def chooses_models(self) -> bool:
        """False if it has only tables that go with any choice of models."""
        return not self.model_fields_set or bool(self.model_fields_set - {"ray", "task"})

    def seat_debiaser(self) -> Agent[Brief, Rewrite] | None:
        """The agent of the [debiaser] table, or else a debiaser on the first chat referee's model."""
        if self.debiaser:
            agent = self.debiaser.build("debiaser", self.models, Debiaser)
            if (agent.request_type, agent.reply_type) != (Brief, Rewrite):
                raise UsageError(
                    f"{agent.name} cannot be the debiaser; it must be an `Agent[Brief, Rewrite]`."
                )
            return agent
        return Debiaser("debiaser", seat.model, **seat.sampling) if (seat := self.chat_seat()) else None

    def chat_seat(self) -> LLMAgent[Any, Any] | None:
        """The first chat referee, whose model takes any role that the config does not seat."""
        seat: LLMAgent[Any, Any] | None = _first_chat_agent(self.panel().referees)
        return seat

    @cached_property
    def models(self) -> dict[str, Model]:
        if both := self.endpoints.keys() & self.local.keys():
            raise UsageError(f"The config has two models called {min(both)}; rename one.")
        return {alias: table.build() for alias, table in (self.endpoints | self.local).items()}


def _first_chat_agent(agents: Iterable[Agent[Any, Any]]) -> Any:
    return next((agent for agent in agents if capabilities(agent).chat_role is agent), None)


AnyConfig = str | os.PathLike[str] | Config
"""The path of a TOML file, or what was read from one."""
