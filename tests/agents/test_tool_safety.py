import asyncio
import os
import subprocess
import sys
import threading
from functools import partial, wraps
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
from autogen_agentchat.agents import AssistantAgent
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import SecretStr
from roles import Claim

from evenhand import AutoGenAgent, Engine, LLMAgent, Reply, UsageError, trace
from evenhand.core.encoding import encode
from evenhand.testing import ScriptedModel

SECRET = "open/sesame-77"


def checker(tool, arguments='{"query": "q"}', **settings):
    """An agent that calls its tool once, and repeats the result."""

    def script(call):
        if call.messages[-1]["role"] == "tool":
            return call.messages[-1]["content"]
        function = {"name": call.tools[0]["function"]["name"], "arguments": arguments}
        return Reply("", "scripted", tool_calls=[{"id": "1", "type": "function", "function": function}])

    return LLMAgent[Claim, str]("checker", ScriptedModel(script), tools=[tool], **settings)


async def ask(folder, agent):
    async with Engine(folder) as engine:
        [outcome] = [each async for each in engine.map(lambda t, it: t.ask(agent, it), [Claim(text="A.")])]
    return outcome.result


def search(token: str, query: str) -> str:
    """Search the archive."""
    return f"Found {query} with {token}"


def rejected(query: str, word: str) -> str:
    raise ConnectionError(f"401 for /?x={quote(word, safe='')}")


def closing_over(headers):
    def search(query: str) -> dict:
        return {"sent": headers}

    return search


def with_default():
    def search(query: str, token: str = SECRET) -> str:
        return token

    return search


def with_global(query: str) -> str:
    return SECRET


def with_url(query: str, url: str) -> str:
    return url


def with_marked(query: str, word: SecretStr) -> str:
    return word.get_secret_value()


def with_environment(query: str) -> str:
    return os.environ["SEARCH_TOKEN"]


class Settings:
    API_KEY = SECRET


def with_settings(query: str) -> str:
    return Settings.API_KEY


def decorated(function):
    @wraps(function)
    def wrapper(*arguments, **keywords):
        return function(*arguments, **keywords)

    return wrapper


class Client:
    def __init__(self, password):
        self.password = password

    def search(self, query: str) -> str:
        return f"{query} as {self.password}"


@pytest.mark.parametrize(
    "tool",
    [
        partial(search, token=SECRET),
        partial(search, SECRET),
        partial(decorated(search), token=SECRET),
        partial(rejected, word=SECRET),
        partial(with_url, url=f"https://example.org/?api_key={SECRET}"),
        partial(with_marked, word=SecretStr(SECRET)),
        closing_over({"Authorization": f"Bearer {SECRET}"}),
        with_default(),
        with_global,
        with_environment,
        Client(SECRET).search,
        with_settings,
    ],
)
async def test_a_secret_is_in_no_request_file_log_or_span(tmp_path, capfd, monkeypatch, tool):
    if tool is with_environment:
        monkeypatch.setenv("SEARCH_TOKEN", SECRET)
    provider, spans = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    with trace(provider, texts=True):
        result = await ask(tmp_path, agent := checker(tool))
    assert "***" in result
    assert "sesame" not in encode([[call.messages, call.tools] for call in agent.model.calls])
    assert not any(b"sesame" in file.read_bytes() for file in tmp_path.iterdir())
    assert "sesame" not in "".join(capfd.readouterr())
    assert "sesame" not in "".join(span.to_json() for span in spans.get_finished_spans())


async def test_an_autogen_agents_bound_secret_is_not_offered(tmp_path):
    role = LLMAgent[Claim, str]("guest", ScriptedModel(["Done."]))
    tools = [partial(search, token=SECRET)]
    await ask(tmp_path, AutoGenAgent(role, lambda client: AssistantAgent("guest", client, tools=tools)))
    assert list(role.model.calls[0].tools[0]["function"]["parameters"]["properties"]) == ["query"]


async def test_the_model_can_neither_see_nor_set_a_bound_argument(tmp_path):
    def search(query: str, shelf: str) -> str:
        return shelf

    agent = checker(partial(search, shelf="public"), '{"query": "q", "shelf": "private"}')
    assert await ask(tmp_path, agent) == "public"
    assert list(agent.model.calls[0].tools[0]["function"]["parameters"]["properties"]) == ["query"]


@pytest.mark.parametrize(
    "data", ["news_articles", {"key": "Lima", "token": "taxes"}, ["9f408c6b64b57441c321ad7849c043d6c93"]]
)
async def test_ordinary_data_is_not_redacted(tmp_path, data):
    assert await ask(tmp_path, checker(closing_over(data))) == encode({"sent": data})


def test_the_error_for_an_unusable_tool_holds_no_secret():
    def untyped(query, token): ...

    with pytest.raises(UsageError, match="untyped cannot be a tool") as raised:
        checker(partial(untyped, token=SECRET))
    assert SECRET not in str(raised.value)


async def test_an_error_that_stops_the_run_holds_no_secret(tmp_path):
    def search(query: str, token: str) -> str:
        raise UsageError(f"{token} has expired.")

    with pytest.raises(UsageError, match=r"^\*\*\* has expired"):
        await ask(tmp_path, checker(partial(search, token=SECRET)))


class Shelf:
    def __init__(self, word):
        self.word = word

    def search(self, query: str) -> str:
        return self.word


def through(helper):
    def search(query: str) -> str:
        return helper()

    return search


@pytest.mark.parametrize(
    "make",
    [
        closing_over,
        lambda word: closing_over({"nested": [word]}),
        lambda word: partial(with_url, url=word),
        lambda word: Shelf(word).search,
        lambda word: through(lambda: word),
    ],
)
async def test_tools_that_hold_different_values_share_no_result(tmp_path, make):
    assert "red" in await ask(tmp_path, checker(make("red")))
    assert "blue" in await ask(tmp_path, checker(make("blue")))


PROGRAM = """
import asyncio, logging, sqlite3, sys, threading
from functools import partial
import httpx2
from test_tool_safety import Shelf, ask, checker

def make(held):
    def search(query: str, words: set) -> str:
        print("ran", len(held))
        return "found"
    return partial(search, words={"a", "b", "c", "d"})

held = [Shelf("a"), threading.Lock(), sqlite3.connect(":memory:"), logging.getLogger(), httpx2.Client()]
print(asyncio.run(ask(sys.argv[1], checker(make(held)))))
"""


def test_another_process_resumes_without_running_the_tool(tmp_path):
    def run(seed):
        environment = os.environ | {
            "PYTHONHASHSEED": seed,
            "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path]),
        }
        return subprocess.check_output([sys.executable, "-c", PROGRAM, tmp_path], env=environment, text=True)

    assert run("1").split() == ["ran", "5", "found"]
    assert run("2").split() == ["found"]


async def test_a_failed_tool_is_tried_again_and_the_same_failure_costs_nothing(tmp_path):
    results = [ConnectionError("request 1"), ConnectionError("request 2"), "found"]

    def search(query: str) -> str:
        if isinstance(result := results.pop(0), Exception):
            raise result
        return result

    agent = checker(search)
    replies = [await ask(tmp_path, agent) for _ in range(4)]
    assert replies == ["ConnectionError: request 1"] * 2 + ["found"] * 2
    assert len(agent.model.calls) == 3


@pytest.mark.parametrize("is_async", [False, True])
async def test_a_tool_that_hangs_is_given_up(tmp_path, is_async):
    release = threading.Event()

    def blocks(query: str) -> bool:
        return release.wait(30)

    async def waits(query: str) -> bool:
        return await asyncio.Event().wait()

    result = await ask(tmp_path, checker(waits if is_async else blocks, tool_timeout=0.05))
    release.set()
    assert result == "TimeoutError: there was no result within 0.05 seconds"


async def test_a_long_result_is_cut_and_says_so(tmp_path):
    def search(query: str) -> str:
        return "x" * 1_000_000

    result = await ask(tmp_path, checker(search))
    assert result == "x" * 20_000 + "\n[Cut off: these are the first 20,000 of 1,000,000 characters.]"
    assert (await ask(tmp_path, checker(search, max_tool_result=30_000))).count("x") == 30_000


def holding_itself():
    (loop := []).append(loop)
    return loop


@pytest.mark.parametrize(
    ("make", "told"),
    [
        (lambda: b"caf\xe9", "caf\ufffd"),
        (lambda: {"image": b"\xff"}, "{'image': b'\\xff'}"),
        (holding_itself, "[[...]]"),
        (lambda: "half \ud83d", "half \ufffd"),
        (lambda: np.arange(2000), encode(list(range(2000)))),
    ],
    ids=range(5),
)
async def test_a_result_need_not_be_json(tmp_path, make, told):
    assert await ask(tmp_path, checker(through(make))) == told
