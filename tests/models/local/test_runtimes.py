"""llama.cpp and transformers, on tiny models with random weights."""

import asyncio
import json
import subprocess
import sys
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from transformers import Gemma3Config

from evenhand import Call, CallFailed, LocalModel, UsageError
from evenhand.core.models import Report
from evenhand.models.local.llama import quantizing

pytestmark = pytest.mark.slow

SCHEMA = {
    "type": "object",
    "properties": {"most": {"enum": ["A", "B"]}},
    "required": ["most"],
    "additionalProperties": False,
}
GRANITE = {
    "embedding_multiplier": 3.0,
    "residual_multiplier": 0.5,
    "logits_scaling": 0.5,
    "attention_multiplier": 0.3,
}


def call(text="the text", **options):
    return Call(
        [{"role": "system", "content": "Say if it is biased."}, {"role": "user", "content": text}], **options
    )


def weigh(text):
    return call(text, answers=["yes", "no"])


async def ask(model, *calls, close=True):
    try:
        return await asyncio.gather(*(model.complete(each, Report()) for each in calls))
    finally:
        if close:
            await model.close()


def servers(parent=None):
    children = psutil.Process(parent).children()
    return [
        child for child in children if child.status() != "zombie" and child.cmdline()[-1].endswith("serve.py")
    ]


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("llama", {}),
        ("granite", GRANITE),
        ("smollm3", {}),
        ("qwen2", {}),
        ("qwen3", {"tie_word_embeddings": True}),
    ],
)
async def test_a_converted_model_scores_as_the_original_does(tiny, family, settings):
    folder = tiny(family, **settings)
    calls = [weigh(text) for text in ("the text is neutral", "no", "é 12 <|end|> biased", "yes or no " * 9)]
    original = await ask(LocalModel(folder, quantization="none"), *calls)
    converted = await ask(LocalModel(folder), *calls)
    assert converted[0].model == f"{original[0].model}:q8_0"
    assert [each.usage.input for each in converted] == [each.usage.input for each in original]
    assert [float(each.text) for each in converted] == pytest.approx(
        [float(each.text) for each in original], abs=0.12
    )


def gemma3(settings):
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    return Gemma3Config(text_config=settings, vision_config=vision)


@pytest.mark.parametrize(
    ("family", "options"),
    [("llama", {}), ("gemma3_text", {}), ("gemma3", {"wrapper": gemma3}), ("qwen3_5_text", {})],
)
async def test_a_family_weighs_and_writes_within_a_schema(tiny, family, options):
    calls = weigh("no"), call(schema=SCHEMA), call("a longer text", schema=SCHEMA, sampling={"max_tokens": 2})
    score, whole, short = await ask(LocalModel(tiny(family, **options)), *calls)
    assert isinstance(json.loads(score.text), float)
    assert json.loads(whole.text)["most"] in "AB"
    assert (whole.cut_off, short.cut_off) == (False, True)


async def test_instructions_are_read_once_for_every_slot(tiny):
    replies = await ask(LocalModel(tiny("llama")), *(weigh(text) for text in ("yes", "no", "or")))
    assert max(reply.usage.input - reply.usage.cached for reply in replies) <= 4
    assert min(reply.usage.cached for reply in replies) > 12


async def test_long_prompts_take_turns_in_the_context(tiny):
    model, calls = LocalModel(tiny("llama")), [weigh(letter * 1500) for letter in "xyzw"]
    together = await ask(model, *calls, close=False)
    [alone] = await ask(model, calls[-1])
    assert float(together[-1].text) == pytest.approx(float(alone.text), abs=0.05)


async def test_the_context_grows_up_to_the_models_window(tiny):
    model = LocalModel(tiny("llama"))
    [reply] = await ask(model, weigh("x" * 4500), close=False)
    assert reply.usage.input > 4500
    with pytest.raises(CallFailed, match="at most 8,192"):
        await ask(model, weigh("x" * 9000))


async def test_a_gguf_file_runs_as_it_is(tiny, tmp_path):
    [made] = await ask(LocalModel(tiny("llama"), quantization="q4_0"), weigh("no"))
    [file] = (tmp_path / "cache").rglob("*.gguf")
    [given] = await ask(LocalModel(file), weigh("no"))
    assert given.text == made.text
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(UsageError, match="whole GGUF file"):
        await ask(LocalModel(file), weigh("no"))


async def test_an_interrupted_conversion_leaves_no_model(tiny, tmp_path, monkeypatch):
    def fail(tensor):
        raise OSError("No space left on device")

    monkeypatch.setattr(quantizing, "_quantize", fail)
    with pytest.raises(UsageError, match="Free some space"):
        await ask(LocalModel(tiny("llama")), weigh("no"))
    assert [path.name for path in (tmp_path / "cache").rglob("*.*") if path.suffix != ".lock"] == []


async def test_an_architecture_that_cannot_be_converted_says_so_when_asked(tiny):
    with pytest.raises(UsageError, match="cannot quantise"):
        await LocalModel(tiny("gemma3_text"), quantization="q4_0").identify()


async def test_the_server_is_on_loopback_and_needs_its_key(tiny):
    model = LocalModel(tiny("llama"))
    await ask(model, weigh("no"), close=False)
    [server] = servers()
    [listening] = [each.laddr for each in server.net_connections() if each.status == "LISTEN"]
    assert listening.ip == "127.0.0.1"
    with pytest.raises(HTTPError, match="401") as refused:
        build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{listening.port}/tokenize", b"{}")
    refused.value.close()
    await model.close()
    assert servers() == []


async def test_models_take_turns_in_memory_when_it_is_short(tiny, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=0))
    first, second = LocalModel(tiny("llama")), LocalModel(tiny("qwen2"))
    before = await ask(first, weigh("no"), close=False)
    await ask(second, weigh("no"), close=False)
    assert len(servers()) == 1
    assert await ask(first, weigh("no")) == before
    await second.close()


def test_the_server_ends_with_a_run_that_is_killed(tiny, tmp_path):
    asyncio.run(ask(LocalModel(tiny("llama")), weigh("no")))
    [file] = (tmp_path / "cache").rglob("*.gguf")
    code = (
        "import sys, pathlib; from evenhand.models.local.llama.server import Server;"
        "server = Server(pathlib.Path(sys.argv[1]), on_gpu=False); server.start(); print(flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, file], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        [server] = servers(run.pid)
        run.kill()
    server.wait(30)
    assert not server.is_running()


async def test_a_format_that_llama_cpp_does_not_know_leaves_the_rest_of_the_schema(tiny, capsys):
    fields = SCHEMA["properties"] | {"source": {"type": "string", "format": "uri"}}
    schema = SCHEMA | {"properties": fields, "required": list(fields)}
    model = LocalModel(tiny("llama"), quantization="q8_0")
    [reply] = await ask(model, call(schema=schema, sampling={"max_tokens": 16}))
    assert reply.text.startswith('{"most": "')
    assert "does not know part" in capsys.readouterr().err


async def test_a_local_model_calls_a_tool(tiny):
    tools = [{"type": "function", "function": {"name": "pick", "parameters": SCHEMA}}]
    model = LocalModel(tiny("llama"), quantization="q8_0")
    [reply] = await ask(model, call(tools=tools, sampling={"tool_choice": "required"}))
    assert json.loads(reply.tool_calls[0]["function"]["arguments"])["most"] in ("A", "B")
