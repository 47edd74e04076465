import pytest

from evenhand.core.calls import Usage
from evenhand.models.endpoint.limits import TokenCounter
from evenhand.models.endpoint.providers import provider_at

REQUEST = b"x" * 400


@pytest.mark.parametrize(
    ("host", "tokens"), [("api.openai.com", 300), ("api.anthropic.com", 100), ("localhost", 400)]
)
def test_each_provider_counts_the_cap_in_its_own_way(host, tokens):
    assert TokenCounter(provider_at(host)).count(REQUEST, 300) == tokens


@pytest.mark.parametrize(("reported", "tokens"), [(200, 200), (50, 100)])
def test_only_a_low_estimate_is_corrected(reported, tokens):
    counter = TokenCounter(provider_at("localhost"))
    for _ in range(100):
        counter.learn(REQUEST, Usage(reported, 1))
    assert counter.count(REQUEST, 0) == pytest.approx(tokens, rel=0.01)
