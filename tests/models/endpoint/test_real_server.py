"""Every test of a real server is in this file, so that only one test worker starts it."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from pydantic import BaseModel

from evenhand import Transcript
from evenhand.core.calls import Call
from evenhand.core.errors import UsageError
from evenhand.core.models import Report
from evenhand.models.endpoint import Endpoint

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def real_server(real_model, tmp_path_factory):
    """The base URL of `transformers serve`, running `real_model` on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", real_model]
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    log = tmp_path_factory.mktemp("real_server") / "log.txt"
    # On a busy machine torch's threads spend their time waiting for each other.
    env = os.environ | {"OMP_NUM_THREADS": "1"}
    with log.open("w") as out, subprocess.Popen(command + options, stdout=out, stderr=out, env=env) as server:
        try:
            deadline = time.monotonic() + 600
            while not is_listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    pytest.fail(f"transformers serve did not start:\n{log.read_text()}")
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Answer(BaseModel):
    city: str


async def ask(model, schema=None, max_tokens=12):
    messages = [{"role": "user", "content": "What is the capital of France?"}]
    try:
        return await model.complete(
            Call(messages, schema, {"temperature": 0, "max_tokens": max_tokens}), Report()
        )
    finally:
        await model.close()


async def test_a_plain_call(real_server, real_model):
    reply = await ask(Endpoint(real_model, base_url=real_server))
    assert "Paris" in reply.text
    assert reply.usage.input > 0
    assert not reply.usage.estimated


async def test_a_schema_is_accepted_and_the_cap_is_kept(real_server, real_model):
    reply = await ask(Endpoint(real_model, base_url=real_server), Answer.model_json_schema(), max_tokens=3)
    assert reply.text
    assert reply.cut_off
    assert reply.usage.output == 3


async def test_a_wrong_model_or_path_names_the_fix(real_server, real_model):
    with pytest.raises(UsageError, match="check the model's name"):
        await ask(Endpoint("another", base_url=real_server, retries=0))
    with pytest.raises(UsageError, match="ends in /v1"):
        await ask(Endpoint(real_model, base_url=real_server.removesuffix("/v1")))


def test_annotate_calls_it_and_records_the_calls(cli, real_server, real_model):
    Path("corpus.csv").write_text("text\nIt rained.\nTaxes rose.\nThe vile mob howled.\nThey voted.\n")
    table = f'[endpoints.small]\nname = "{real_model}"\nbase_url = "{real_server}"'
    Path("panel.toml").write_text(f'{table}\n[[referees]]\nmodel = "small"\nmax_tokens = 4')
    options = ["--bias", "political", "--config", "panel.toml", "--tuples-per-item", 0.25, "--out", "out"]
    result = cli("annotate", "corpus.csv", *options)
    with Transcript("out") as transcript:
        calls = transcript.query("SELECT reply, input_tokens FROM calls WHERE status = 'done'")
        [(status,)] = transcript.query("SELECT status FROM outcomes WHERE stage = 'compare'")
    assert calls and all(reply and tokens > 100 for reply, tokens in calls)
    # A model this small seldom keeps to the format, and that must show as a failure, not as a vote.
    assert (status, result.exit_code) in [("done", 0), ("failed", 3)]
