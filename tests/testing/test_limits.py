import pytest

from evenhand.testing.provider import Limits, RateLimiter


@pytest.mark.parametrize(
    ("options", "admitted"),
    [
        ({"kind": "sliding"}, [0.6, 0.7, 1.65]),
        ({"kind": "fixed"}, [0.6, 0.7, 1.05, 1.2]),
        ({"kind": "bucket"}, [0.6, 0.7, 1.2, 1.65]),
        ({"count_refused": True}, [0.6, 0.7]),
    ],
)
def test_each_kind_of_window(options, admitted):
    limiter = RateLimiter(Limits(rpm=120, **options))
    assert [now for now in (0.6, 0.7, 0.8, 1.05, 1.2, 1.65) if limiter.admit(now, 1)[0]] == admitted


def test_headers_give_the_limit_and_the_wait():
    limiter = RateLimiter(Limits(tpm=600, window=10, headers=True, retry_after=True))
    limiter.admit(0, 80)
    assert limiter.admit(3, 80) == (
        False,
        {"retry-after": "7", "x-ratelimit-limit-tokens": "600", "x-ratelimit-remaining-tokens": "20"},
    )
