import pytest

from evenhand.compute import choose_device
from evenhand.core.errors import UsageError


def test_the_device_named_is_used():
    assert choose_device("cpu").type == "cpu"


@pytest.mark.parametrize("name", ["abacus", "cuda:99"])
def test_a_missing_device_is_the_users_mistake(name):
    with pytest.raises(UsageError, match="not available"):
        choose_device(name)
