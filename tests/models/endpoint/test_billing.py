"""What an endpoint tells the engine of attempts that gave no reply."""

from unittest.mock import AsyncMock, Mock

import pytest

from evenhand.core.calls import Call, Usage
from evenhand.core.errors import BudgetExceeded, CallFailed, Waiting
from evenhand.core.models import Report
from evenhand.models.endpoint import Endpoint, failures
from evenhand.testing import FakeProvider, Fault

CALL = Call([{"role": "user", "content": "word " * 2000}])
USAGE = {"prompt_tokens": 1024, "completion_tokens": 7}
BILLED_ERROR = Fault(200, {"choices": [{"finish_reason": "error"}], "usage": USAGE})
TRUNCATED = Fault(200, {"choices": [{"message": {"content": "Hi"}}], "usage": USAGE})


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(failures, "FIRST_WAIT", 0.001)


def provider(*faults):
    script = iter(faults)
    return FakeProvider(lambda _: "Hi", faults=lambda _: next(script, None))


async def ask(server, report, **options):
    model = Endpoint("m", base_url=server.url, **options)
    try:
        return await model.complete(CALL, report)
    finally:
        await model.close()


@pytest.mark.parametrize(
    ("fault", "billed"),
    [
        (BILLED_ERROR, Usage(1024, 7)),
        (Fault(drop=True), CALL.highest_usage()),
        (Fault(delay=60), CALL.highest_usage()),
        (Fault(429), None),
        (Fault(503), None),
    ],
)
async def test_each_attempt_is_announced_with_what_the_last_may_have_cost(fault, billed):
    seen = []

    async def count():
        seen.append(report.billed)
        report.billed = None

    report = Report(before_sending=count)
    with provider(fault) as server:
        await ask(server, report, timeout=1.5)
    assert seen == [None, billed]
    assert report.billed is None


async def test_nothing_is_sent_once_the_budget_is_spent():
    async def refuse():
        raise BudgetExceeded("Spent.")

    with provider() as server, pytest.raises(BudgetExceeded):
        await ask(server, Report(before_sending=refuse))
    assert server.requests == []


@pytest.mark.parametrize(("fault", "billed"), [(TRUNCATED, Usage(1024, 7)), (Fault(400), None)])
async def test_a_failed_call_says_what_it_cost(fault, billed):
    report = Report()
    with provider(fault) as server, pytest.raises(CallFailed):
        await ask(server, report)
    assert report.billed == billed


async def test_a_batched_call_sums_its_lines_that_gave_no_reply():
    report = Report(ticket="t", batch_log=Mock(read=list, write=AsyncMock()))
    with provider(BILLED_ERROR, Fault(500), TRUNCATED) as server:
        model = Endpoint("m", base_url=server.url, batch=True)
        with pytest.raises(Waiting):
            await model.complete(CALL, report)
        await model.deliver(report.batch_log)
        with pytest.raises(CallFailed, match="read only"):
            await model.complete(CALL, report)
    assert report.billed == Usage(2048, 14)
