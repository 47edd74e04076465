from contextlib import aclosing

import pytest

from evenhand import Engine, Message, UsageError


class Claim(Message):
    text: str
    status: str = "new"


async def measure(talk, claim):
    if not claim.text:
        raise ValueError("Empty.")
    return {"text": claim.text.upper(), "status": "read"}


async def double(talk, number):
    return 2 * number


async def test_outcomes_as_a_table(tmp_path):
    async with Engine(tmp_path) as engine:
        frame = await engine.map(measure, [Claim(text="a"), Claim(text="")]).to_pandas()
    assert list(frame) == ["text_input", "status_input", "status", "text", "status_result", "error"]
    assert list(frame.iloc[0])[:5] == ["a", "new", "done", "A", "read"]
    assert list(frame.status) == ["done", "failed"]
    assert frame.error[1] == "ValueError: Empty."


async def test_awaited_outcomes_are_a_list_in_the_items_order(tmp_path):
    async with Engine(tmp_path) as engine:
        outcomes = await engine.map(double, [3, 1, 2])
    assert [each.result for each in outcomes] == [6, 2, 4]
    assert list(outcomes.to_pandas()) == ["item", "status", "result", "error"]


async def test_a_table_of_what_a_loop_has_begun_to_read_is_refused(tmp_path):
    async with Engine(tmp_path) as engine, aclosing(engine.map(double, [1, 2])) as outcomes:
        assert (await anext(outcomes)).status == "done"
        with pytest.raises(UsageError, match="have been read"):
            await outcomes.to_pandas()
