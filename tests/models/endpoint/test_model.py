import asyncio
import logging
import subprocess
import sys

import pytest

from evenhand.core.calls import Call
from evenhand.core.errors import CallFailed, RunStopped, UsageError
from evenhand.core.models import Report
from evenhand.models.endpoint import Endpoint, failures
from evenhand.models.endpoint import model as model_module
from evenhand.testing.provider import FakeProvider, Fault

KEY = "sk-made-up-for-tests"
CALL = Call([{"role": "user", "content": "Hello"}])


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(failures, "FIRST_WAIT", 0.001)


def provider(*faults, **options):
    script = iter(faults)
    return FakeProvider(lambda body: "Hi", faults=lambda body: next(script, None), **options)


async def ask(model, report=None):
    try:
        return await model.complete(CALL, report or Report())
    finally:
        await model.close()


async def test_a_call_is_answered():
    report = Report()
    with provider(api_key=KEY) as server:
        reply = await ask(Endpoint("m", base_url=server.url, api_key=KEY), report)
    assert (reply.text, reply.model, reply.usage.estimated) == ("Hi", "m", False)
    assert server.requests == [{"model": "m", "messages": CALL.messages, "max_tokens": 1024}]
    assert report.latency > 0
    assert report.errors == []


def test_it_works_again_in_another_event_loop():
    async def ask_several(model):
        await asyncio.gather(*(model.complete(CALL, Report()) for _ in range(3)))
        await model.close()

    with provider() as server:
        model = Endpoint("m", base_url=server.url, rpm=1200)
        asyncio.run(ask_several(model))
        asyncio.run(ask_several(model))
    assert server.answered == 6


async def test_passing_faults_are_retried_and_reported():
    faults = [Fault(drop=True), Fault(429, headers={"Retry-After-Ms": "1"}), Fault(503), Fault(200, '{"cho')]
    report = Report()
    with provider(*faults) as server:
        reply = await ask(Endpoint("m", base_url=server.url), report)
    assert reply.text == "Hi"
    assert len(report.errors) == 4
    assert report.errors[1] == "HTTP 429: A scripted fault."


async def test_a_call_out_of_retries_fails_alone():
    with provider(*[Fault(500)] * 3) as server:
        model = Endpoint("m", base_url=server.url, retries=2)
        with pytest.raises(CallFailed, match="HTTP 500"):
            await ask(model)
        assert (await ask(model)).text == "Hi"


async def test_a_429_costs_no_retry():
    with provider(Fault(429), Fault(429)) as server:
        assert (await ask(Endpoint("m", base_url=server.url, retries=0))).text == "Hi"


async def test_429s_without_end_stop_the_run(monkeypatch):
    monkeypatch.setattr(model_module, "_PATIENCE", -1)
    with provider(Fault(429)) as server, pytest.raises(RunStopped, match="lets no call through"):
        await ask(Endpoint("m", base_url=server.url))


async def test_a_call_larger_than_the_whole_tpm_is_not_sent():
    with provider() as server, pytest.raises(CallFailed, match="tpm is only 1000"):
        await ask(Endpoint("m", base_url=server.url, tpm=1000))
    assert server.requests == []


async def test_an_azure_deployment_gets_its_own_key_and_cap_field(monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    with provider(api_key=KEY) as server:
        await ask(Endpoint("m", base_url=server.url.replace("/v1", "/openai/deployments/d?api-version=1")))
    assert server.requests[0]["max_completion_tokens"] == 1024


async def test_a_slow_reply_times_out():
    with provider(Fault(delay=60)) as server, pytest.raises(CallFailed, match="no reply within"):
        await ask(Endpoint("m", base_url=server.url, timeout=0.6, retries=0))


async def test_a_filtered_prompt_is_a_refusal():
    with provider(Fault(400, {"error": {"code": "content_filter", "message": "Filtered."}})) as server:
        reply = await ask(Endpoint("m", base_url=server.url))
    assert reply.refusal == "HTTP 400: Filtered."


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        (Fault(401), UsageError, "OPENAI_API_KEY"),
        (Fault(404, {"error": {"code": "model_not_found"}}), UsageError, "no model 'm'"),
        (Fault(404, "Not Found"), UsageError, "ends in /v1"),
        (Fault(429, {"error": {"type": "insufficient_quota"}}), RunStopped, "quota"),
        (Fault(429, headers={"Retry-After": "7200"}), RunStopped, "120 minutes"),
        (Fault(429, "Over requests per day. Please try again in 7m0s."), RunStopped, "daily.*in 7 minutes"),
        (Fault(400), CallFailed, "rejected.*A scripted fault"),
    ],
)
async def test_lasting_faults_are_not_retried(fault, error, words):
    with provider(fault) as server, pytest.raises(error, match=words):
        await ask(Endpoint("m", base_url=server.url))


async def test_a_server_never_reached_is_a_mistake_and_one_that_went_away_stops_the_run():
    with provider() as server:
        model = Endpoint("m", base_url=server.url, retries=2)
        await ask(model)
    with pytest.raises(RunStopped, match="stopped answering"):
        await ask(model)
    with pytest.raises(UsageError, match="start the server"):
        await ask(Endpoint("m", base_url=server.url))


@pytest.mark.parametrize("place", ["argument", "userinfo", "query"])
async def test_the_key_is_never_shown(place, caplog):
    caplog.set_level(logging.DEBUG)
    echo = {"error": {"message": f"\x1b[2J{KEY} " * 100}}
    report = Report()
    with provider(Fault(500, echo), Fault(401, echo)) as server:
        options = {
            "argument": {"base_url": server.url, "api_key": KEY},
            "userinfo": {"base_url": server.url.replace("//", f"//me:{KEY}@")},
            "query": {"base_url": f"{server.url}?key={KEY}"},
        }
        model = Endpoint("m", **options[place])
        with pytest.raises(UsageError) as caught:
            await ask(model, report)
    assert await model.identify() == f"{server.url} m"
    assert "sk-" not in f"{model!r} {report} {caught.getrepr(style='native')} {caplog.text}"
    assert str(caught.value).isprintable()
    assert len(str(caught.value)) < 400


@pytest.mark.parametrize(
    "setting", [{"rpm": 0}, {"tpm": 0}, {"concurrency": 0}, {"timeout": -1}, {"retries": -1}]
)
def test_impossible_settings_are_named(setting):
    with pytest.raises(UsageError, match=next(iter(setting))):
        Endpoint("m", **setting)


def test_nothing_heavy_is_imported_before_the_first_call():
    code = (
        "import sys; from evenhand.models.endpoint import Endpoint; Endpoint('m');"
        "assert not {'openai', 'aiohttp', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
