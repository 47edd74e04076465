import asyncio

import pytest
from structlog.testing import capture_logs

from evenhand.core.calls import Call
from evenhand.core.models import Report
from evenhand.models.endpoint import Endpoint
from evenhand.models.endpoint.request import Dialect
from evenhand.testing.provider import FakeProvider, Fault

CALL = Call([{"role": "user", "content": "Hi"}], {"type": "object"}, {"temperature": 0, "seed": 1})


def fussy(body):
    for field in ("max_tokens", "temperature", "response_format"):
        if field in body:
            return Fault(400, {"error": {"message": f"Unsupported parameter: '{field}'."}}, delay=0.02)
    return None


async def test_calls_that_are_rejected_together_adapt_the_endpoint_once():
    reports = [Report() for _ in range(64)]
    with FakeProvider(lambda body: "{}", faults=fussy) as server, capture_logs() as logs:
        model = Endpoint("m", base_url=server.url, rpm=600_000, retries=0)
        await asyncio.gather(*(model.complete(CALL, report) for report in reports))
        await model.close()
    assert [log["event"].partition(": ")[2] for log in logs] == [
        "sending max_completion_tokens instead of max_tokens",
        "leaving out temperature",
        "asking for json_object instead of json_schema",
        "asking for plain text instead of json_object",
    ]
    assert server.requests[-1].keys() == {"model", "messages", "max_completion_tokens", "seed"}
    assert "max_completion_tokens instead" in reports[0].errors[0]


@pytest.mark.parametrize(
    "complaint", ["max_tokens is too large: 99999", "temperature must be at most 2", "top_p is unsupported"]
)
def test_other_complaints_change_nothing(complaint):
    assert Dialect("max_tokens").adapted(CALL, complaint) is None
