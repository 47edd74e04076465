import pytest

from evenhand.testing.provider import Limits


@pytest.mark.parametrize("kind", ["sliding", "fixed", "bucket"])
@pytest.mark.parametrize("window", [1, 10, 60])
@pytest.mark.parametrize("manner", [{}, {"retry_after": True}, {"count_refused": True}], ids=str)
def test_an_unknown_limit_is_found(simulate, kind, window, manner):
    limits = Limits(rpm=480, window=window, kind=kind, **manner)
    accepted, refused = simulate(limits, seconds=max(30, 2 * window))
    assert accepted >= 0.8 * 8
    assert refused < 0.1


def test_a_given_limit_that_is_too_high_is_corrected(simulate):
    accepted, refused = simulate(Limits(rpm=1200), rpm=6000)
    assert accepted >= 0.8 * 20
    assert refused < 0.1


def test_a_server_with_no_limit_is_soon_at_full_speed(simulate):
    accepted, _ = simulate(Limits(), seconds=2, callers=256)
    assert accepted > 1200


@pytest.mark.parametrize("noise", [0.05, 0.2])
@pytest.mark.parametrize("rpm", [None, 1200])
def test_random_429s_do_not_collapse_the_rate(simulate, noise, rpm):
    accepted, _ = simulate(Limits(rpm=rpm), noise=noise, callers=16, seconds=120 if rpm else 20)
    assert accepted > (12 if rpm else 60)
