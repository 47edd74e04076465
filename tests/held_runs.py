"""An annotation that is really going, and that waits after some votes until the test lets it end."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count

from evenhand import Audit, ComparingReferee, Panel, UsageError, annotate_sync
from evenhand.testing import PlantedOrder, ScriptedModel


@contextmanager
def held_run(truth, bias, folder, *, votes):
    """Up to 32 texts, so that all of its tuples are open at once."""
    may_end, numbers = threading.Event(), count(1)

    class Held(ScriptedModel):
        async def complete(self, call, report):
            if next(numbers) > votes:
                while not may_end.is_set():
                    await asyncio.sleep(0.02)
            return await super().complete(call, report)

    def is_waiting():
        with suppress(UsageError), Audit(folder) as audit:  # There is no transcript at first.
            runs = {run.id for run in audit.transcript.runs() if run.settings["bias"] == bias}
            statuses = [entry.status for entry in audit.list() if entry.run in runs]
            return (statuses.count("done"), len(statuses)) == (votes, 2 * len(truth))

    models = [Held(PlantedOrder(truth, noise=0.3, seed=seed)) for seed in range(2)]
    panel = Panel([ComparingReferee(f"referee_{n}", model) for n, model in enumerate(models)])
    options = {"adaptive": False, "expected_share": 0.5, "progress": False}
    with ThreadPoolExecutor() as pool:
        running = pool.submit(annotate_sync, [*truth], bias, panel=panel, out=folder, **options)
        try:
            deadline = time.monotonic() + 60
            while not (running.done() or is_waiting()):
                assert time.monotonic() < deadline
                time.sleep(0.2)
            yield
        finally:
            may_end.set()
        running.result()
