"""How much of a provider's limit the engine uses, and how many 429s it gets, over real HTTP."""

import argparse
import asyncio
import gc
import importlib
import itertools
import multiprocessing
import tempfile
import time
from contextlib import aclosing
from dataclasses import dataclass

from evenhand import Conversation, Endpoint, Engine, LLMAgent, Message
from evenhand.testing import FakeProvider
from evenhand.testing.provider import Limits

TOKENS_A_CALL = 1000


class Claim(Message):
    text: str


class Finding(Message):
    loaded: bool


class Skeptic(LLMAgent[Claim, Finding]):
    instructions = "Decide whether the sentence uses loaded wording."

    def prompt(self, claim: Claim) -> str:
        return claim.text


@dataclass(frozen=True)
class Scenario:
    known: str
    rate: float
    """Calls a second."""
    window: float
    seconds: float

    @property
    def limits(self) -> Limits:
        if self.known == "tpm given":
            return Limits(tpm=self.rate * 60 * TOKENS_A_CALL, window=self.window)
        return Limits(rpm=self.rate * 60, window=self.window, headers=self.known == "headers only")


async def keep_busy(model: Endpoint, provider: FakeProvider, seconds: float) -> tuple[int, int, int, float]:
    """The calls and tokens admitted, the 429s, and the seconds since the first request."""
    skeptic = Skeptic("skeptic", model, max_tokens=TOKENS_A_CALL - 150)

    async def ask(talk: Conversation, number: int) -> Finding:
        return await talk.ask(skeptic, Claim(text=f"Sentence {number}."))

    async def drain(engine: Engine) -> None:
        async with aclosing(engine.map(ask, itertools.count())) as outcomes:
            async for outcome in outcomes:
                if outcome.error:
                    raise outcome.error

    with tempfile.TemporaryDirectory() as folder:
        async with Engine(folder) as engine:
            work = asyncio.create_task(drain(engine))
            while not (provider.requests or work.done()):
                await asyncio.sleep(0.005)
            began = time.monotonic()
            if (await asyncio.wait([work], timeout=seconds))[0]:
                work.result()
            admitted = len(provider.requests) - provider.throttled
            counts = admitted, provider.tokens_admitted, provider.throttled, time.monotonic() - began
            work.cancel()
            await asyncio.wait([work])
            return counts


def measure(scenario: Scenario) -> str:
    limits = scenario.limits
    given = limits if scenario.known.endswith("given") else Limits()
    with FakeProvider(lambda body: '{"loaded": false}', latency=0.1, limits=limits) as provider:
        model = Endpoint("m", base_url=provider.url, rpm=given.rpm, tpm=given.tpm)
        calls, tokens, throttled, seconds = asyncio.run(keep_busy(model, provider, scenario.seconds))
    used = (tokens / TOKENS_A_CALL if limits.tpm else calls) / (scenario.rate * seconds)
    refused = throttled / (calls + throttled)
    return f"| {scenario.known} | {scenario.rate:g} | {scenario.window:g} s | {used:.1%} | {refused:.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=40, help="the length of each run")
    parser.add_argument(
        "--rates", type=float, nargs="+", default=[2, 10, 50], help="limits, in calls a second"
    )
    parser.add_argument("--window", type=float, default=1, help="the seconds in the sliding window")
    options = parser.parse_args()
    scenarios = [
        Scenario(known, rate, options.window, options.seconds)
        for known in ("rpm given", "tpm given", "headers only", "nothing")
        for rate in options.rates
    ]
    # Loaded before the fork, so that no run competes with the others' imports.
    importlib.import_module("evenhand.models.endpoint.connection")
    gc.freeze()  # Or each run's first collection would copy all of that memory.
    print("| Known | Limit (calls/s) | Window | Limit used | 429s |\n|---|---|---|---|---|", flush=True)
    with multiprocessing.get_context("fork").Pool(len(scenarios)) as pool:
        print("\n".join(pool.map(measure, scenarios, chunksize=1)))


if __name__ == "__main__":
    main()
