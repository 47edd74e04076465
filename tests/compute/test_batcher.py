import asyncio
import threading

import pytest

from evenhand.compute import WORKER, Batcher


class Shout:
    def __init__(self):
        self.batches = []
        self.threads = set()

    def __call__(self, words):
        self.batches.append(words)
        self.threads.add(threading.get_ident())
        if "bad" in words:
            raise ValueError("bad")
        return [word.upper() for word in words]


@pytest.fixture
def shout():
    return Shout()


async def submit_all(batcher, words):
    return await asyncio.gather(*map(batcher.submit, words), return_exceptions=True)


async def test_batches_are_of_similar_length_within_the_budget_and_oldest_first(shout):
    words = ["x" * 30, "aaaa", "b", "cccc", "d", "eeee"]
    results = await submit_all(Batcher(shout, length=len, max_tokens=8), words)
    assert results == [word.upper() for word in words]
    assert shout.batches == [["x" * 30], ["aaaa", "cccc"], ["b", "d"], ["eeee"]]


async def test_a_bad_item_fails_alone(shout):
    one, bad, two = await submit_all(Batcher(shout, length=len), ["one", "bad", "two"])
    assert (one, type(bad), two) == ("ONE", ValueError, "TWO")


async def test_too_few_results_are_an_error_rather_than_a_hang():
    with pytest.raises(ValueError, match="shorter"):
        await Batcher(lambda words: [], length=len).submit("one")


async def test_batchers_take_turns_on_one_thread_and_skip_cancelled_items(shout):
    gate = threading.Event()
    WORKER.submit(gate.wait)
    first, second = (Batcher(shout, length=len, max_tokens=1) for _ in range(2))
    tasks = [asyncio.create_task(first.submit(word)) for word in "abc"]
    tasks += [asyncio.create_task(second.submit(word)) for word in "xy"]
    await asyncio.sleep(0)
    tasks[1].cancel()
    await asyncio.wait([tasks[1]])
    gate.set()
    await asyncio.wait(tasks)
    assert shout.batches == [["a"], ["x"], ["c"], ["y"]]
    assert shout.threads == {await WORKER.run(threading.get_ident)} != {threading.get_ident()}


def test_it_outlives_an_event_loop(shout):
    batcher = Batcher(shout, length=len)
    assert [asyncio.run(batcher.submit(word)) for word in "ab"] == ["A", "B"]


async def test_without_padding_any_lengths_go_together_and_patience_lets_other_work_bring_more():
    batches = []
    slow = Batcher(
        lambda items: batches.append(items) or items, length=len, max_tokens=12, padded=False, patience=0.5
    )
    quick = Batcher(lambda items: items, length=len, max_tokens=1)

    async def through_both(item):
        return await slow.submit(await quick.submit(item))

    await asyncio.gather(*map(through_both, ["a", "bbbbbbbb", "ccc", "dd"]))
    assert batches == [["a", "bbbbbbbb", "ccc"], ["dd"]]
