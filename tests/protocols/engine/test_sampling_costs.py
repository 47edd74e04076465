"""The cap on cost, against a provider that bills all that a request allows."""

import json

import pytest

from evenhand import BudgetExceeded, Call, Endpoint, Price, Usage, UsageError
from evenhand.testing import FakeProvider, ScriptedModel

PRICE = Price(10, 100)
LONG = "word " * 4000


def saying(model, sampling):
    async def say(talk, number):
        await talk.call(model, Call([{"role": "user", "content": str(number)}], sampling=sampling))

    return say


@pytest.mark.parametrize(
    "sampling",
    [
        {"n": 4},
        {"best_of": 4},
        {"n": 2, "max_completion_tokens": 2000},
        {"n_predict": 4000},
        {"max_tokens": 10, "prediction": {"type": "content", "content": LONG[:3000]}},
        {"max_tokens": 10, "tools": [{"type": "function", "function": {"description": LONG}}]},
    ],
    ids=lambda sampling: "-".join(sampling),
)
async def test_spending_stays_under_the_cap(run, sampling):
    def billing_the_most(body, respond):
        status, reply = respond()
        each = (body.get("n_predict") or body["max_tokens"]) + len(json.dumps(body.get("prediction"))) // 4
        written = each * max(body.get("n", 1), body.get("best_of", 1))
        reply["usage"] = {"prompt_tokens": reply["usage"]["prompt_tokens"], "completion_tokens": written}
        bills.append(PRICE.cost(Usage(reply["usage"]["prompt_tokens"], written)))
        return status, reply

    bills = []
    with FakeProvider(lambda body: "ok", habits=[billing_the_most]) as provider:
        model = Endpoint("m", base_url=provider.url, price=PRICE)
        with pytest.raises(BudgetExceeded):
            await run(saying(model, sampling), range(100), max_cost=1)
    assert 0.5 < sum(bills) <= 1


@pytest.mark.parametrize(
    ("path", "field"), [("/v1", "max_tokens"), ("/openai/deployments/d", "max_completion_tokens")]
)
async def test_max_completion_tokens_is_the_cap_that_is_sent(run, path, field):
    with FakeProvider(lambda body: "ok") as provider:
        model = Endpoint("m", base_url=provider.url.replace("/v1", path))
        await run(saying(model, {"max_completion_tokens": 77}), [1])
    assert {name: value for name, value in provider.requests[0].items() if "tokens" in name} == {field: 77}


@pytest.mark.parametrize(
    "sampling", [{"service_tier": "priority"}, {"web_search_options": {}}, {"max_tokens": -1}, {"n": "many"}]
)
async def test_a_setting_whose_cost_has_no_bound_is_refused_before_any_call(run, sampling):
    model = ScriptedModel(lambda call: "ok", price=PRICE)
    with pytest.raises(UsageError, match=next(iter(sampling))):
        await run(saying(model, sampling), [1], max_cost=1)
    assert model.calls == []
