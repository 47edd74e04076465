import pytest
from pydantic import BaseModel

from evenhand.core.calls import Call
from evenhand.core.errors import UsageError
from evenhand.core.models import Report
from evenhand.models.endpoint import Endpoint

pytestmark = pytest.mark.models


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
