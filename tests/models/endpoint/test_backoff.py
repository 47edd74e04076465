import time
from email.utils import formatdate

import pytest

from evenhand.models.endpoint.failures import LONGEST_WAIT, backoff, retry_after


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({}, 0),
        ({"retry-after": "1.5"}, 1.5),
        ({"retry-after": "9", "retry-after-ms": "250"}, 0.25),
        *[({"retry-after": nonsense}, 0) for nonsense in ("soon", "nan", "-1")],
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers) == seconds


def test_retry_after_as_a_date():
    assert 3000 < retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) <= 3600


def test_waits_grow_to_a_ceiling_and_respect_the_server():
    assert backoff(0) < backoff(3) < backoff(5000) <= LONGEST_WAIT
    waits = {backoff(0, at_least=60) for _ in range(10)}
    assert len(waits) == 10
    assert min(waits) >= 60
