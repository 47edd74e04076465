"""The entry point: a folder, and protocols mapped over items."""

import json
import os
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, suppress
from functools import partial
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any, Self, get_origin

from evenhand.core.encoding import digest, encode
from evenhand.core.errors import RunStopped, UsageError
from evenhand.protocols.engine.answers import answer_body
from evenhand.protocols.engine.conversation import Conversation
from evenhand.protocols.engine.outcome import ItemT, Outcome, Question, ResultT
from evenhand.protocols.engine.outcomes import Outcomes
from evenhand.protocols.engine.stage import Stage
from evenhand.protocols.engine.state import RunState
from evenhand.transcript import SHARED, Kind, Spending, Transcript, TranscriptWriter
from evenhand.transcript.events import note_kind
from evenhand.transcript.records import Outputs, RecordedRun


class Engine:
    """Runs protocols, and records them in `folder`. To resume is to run the same code again.

    Args:
        folder: Where `transcript.sqlite` is kept. One engine at a time can write there.
        concurrency: The most conversations open at once. By default, as many as keep the models busy.
        seed: Seeds each conversation's `random`.
        settings: Anything else that defines the run, as JSON data. It is recorded, and names the run.
        max_cost: US dollars that the folder's calls may cost in all, earlier ones included.
        max_calls: Likewise, for the number of calls. Local models count towards neither.
        retry_refused: Ask again where a model refused. Otherwise a refusal is final.
        close_models: If false, models stay loaded for the next `async with`, and are the caller's to close.
        version: The version of the code that runs. If the folder's paid calls were made by a lower one, it
            raises `UsageError` before it pays for the same work again.
        changes: For that error's message, a sentence on what each version changed.
        pay_again: Go on all the same. The folder remembers it.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        *,
        concurrency: int | None = None,
        seed: int = 0,
        settings: Mapping[str, Any] | None = None,
        max_cost: float | None = None,
        max_calls: int | None = None,
        retry_refused: bool = False,
        close_models: bool = True,
        version: int = 1,
        changes: Mapping[int, str] | None = None,
        pay_again: bool = False,
    ) -> None:
        if concurrency is not None and concurrency < 1:
            raise UsageError(f"concurrency is {concurrency}; it must be at least 1.")
        if not all(cap is None or cap >= 0 for cap in (max_cost, max_calls)):
            raise UsageError("A cap on cost or calls must be 0 or more.")
        self.folder = Path(folder)
        settings, self.version = dict(settings or {}), version
        self._run_id = digest(encode({"seed": seed, "settings": settings}))[:12]
        self._concurrency = concurrency
        self._start_run = partial(
            RunState,
            RecordedRun(self._run_id, installed_version("evenhand"), seed, settings, time.time(), version),
            changes=changes or {},
            pay_again=pay_again,
            retry_refused=retry_refused,
            max_calls=max_calls,
            max_cost=max_cost,
        )
        self._stages: set[Stage[Any, Any]] = set()
        self._open_run: RunState | None = None
        self._close_models, self._has_opened = close_models, False

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            writer = await stack.enter_async_context(TranscriptWriter(self.folder))
            run = self._start_run(writer)
            if self._close_models:
                stack.push_async_callback(run.close)
            if not self._has_opened:
                run.record_start()
                self._has_opened = True
            await writer.commit()
            self._open_run, self._resources = run, stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        run, self._open_run = self._run, None
        async with self._resources:
            for stage in list(self._stages):
                await stage.close()
            self._run_id = run.id

    @property
    def run_id(self) -> str:
        """The run's id in the transcript.

        With no workflow, it changes when a finished conversation goes differently, as after a prompt's edit.
        """
        return self._open_run.id if self._open_run else self._run_id

    @property
    def transcript(self) -> Transcript:
        """What has been committed so far."""
        return self._run.transcript.reader

    def spending(self) -> list[Spending]:
        """Calls, tokens and cost for each agent and model, over every run in the folder."""
        return self._run.accounts.lines()

    def map(
        self,
        protocol: Callable[[Conversation, ItemT], Awaitable[ResultT]],
        items: Iterable[ItemT],
        *,
        stage: str | None = None,
    ) -> Outcomes[ItemT, ResultT]:
        """Hold one conversation for each item, and yield the outcomes as they come.

        Items are read lazily. `stage` names this step in the transcript; by default, the protocol's name.
        Await the result for a list of all the outcomes, or await its `to_pandas()` for a data frame.

        Raises:
            UsageError, RunStopped: no further call can be made. The outcomes so far are yielded first.
        """
        return Outcomes(self._map(protocol, items, stage))

    async def _map(
        self,
        protocol: Callable[[Conversation, ItemT], Awaitable[ResultT]],
        items: Iterable[ItemT],
        stage: str | None,
    ) -> AsyncGenerator[Outcome[ItemT, ResultT]]:
        name = stage or getattr(getattr(protocol, "func", protocol), "__name__", type(protocol).__name__)
        running = Stage(self._run, name, protocol, items, self._concurrency)
        self._stages.add(running)
        self._run.references.flush()  # What ended before this stage began comes before it in the record.
        try:
            async for outcome in running.outcomes():
                yield outcome
        finally:
            await running.close()
            self._stages.discard(running)

    async def answer(self, question: Question, reply: object, *, by: str | None = None) -> None:
        """Record the reply that a conversation waits for and, with `by`, who gave it.

        If its `map` is still going, the conversation runs again there. Otherwise the next one picks it up.
        """
        if type(reply) is not (get_origin(question.reply_type) or question.reply_type):
            raise UsageError(f"Answer {question.agent}'s question with a {question.reply_type.__name__}.")
        run, scope = self._run, SHARED if question.shared else question.conversation
        body = encode(answer_body(question.agent, reply) | ({"by": by} if by else {}))
        run.transcript.append(
            run.id, question.stage, scope, question.attempt, Kind.ANSWER, question.key, body
        )
        await run.transcript.commit()
        run.answered.append(question.key)
        for stage in self._stages:
            stage.wake(question)

    async def note(self, kind: str, body: object, *, stage: str = "") -> None:
        """Record something that belongs to the run, such as its input, unless it is there already."""
        run, encoded = self._run, encode(body)
        key = digest(run.first_id, stage, kind, encoded)
        past = self.transcript.shared(key)
        if past and past.run == run.id:
            run.note_found(past.seq)
        else:
            run.transcript.append(run.id, stage, SHARED, 1, note_kind(kind), key, encoded)
            await run.transcript.commit()

    def skip_change_notice(self) -> None:
        """Leave it to the caller to say which of the user's edits makes this run pay.

        :meta private:
        """
        self._run.repayment.is_explained = True

    def conclude(self, workflow: str, sources: object, outputs: Outputs, *, anew: bool = False) -> bool:
        """Record a workflow's files, and what they were made from. It does not wait, so it works on Ctrl-C.

        With `anew`, it is recorded even if the last conclusion has the same sources.
        It returns whether the conclusion is a new one.

        :meta private:
        """
        self._run.references.flush()
        if outputs.complete:
            with suppress(RunStopped):
                self._run.repayment.note_completion()
        is_new = False
        for kind, body in ((Kind.CONCLUSION, encode(sources)), (Kind.OUTPUTS, encode(outputs._asdict()))):
            last = self.transcript.shared(kind.key(workflow))
            if anew or last is None or (last.run, last.body) != (self.run_id, body):
                is_new |= kind is Kind.CONCLUSION
                with suppress(RunStopped):  # The disk is full, and the caller has been told.
                    self._run.transcript.append(self.run_id, "", SHARED, 1, kind, kind.key(workflow), body)
        return is_new

    async def decide(self, name: str, choice: object) -> Any:
        """Record a choice and return it as JSON data. If the folder has one by this name, that one stands."""
        run, key = self._run, digest("decision", name)
        if recorded := self.transcript.shared(key):
            return recorded.read()
        body = encode(choice)
        run.transcript.append(run.id, "", SHARED, 1, Kind.DECISION, key, body)
        await run.transcript.commit()
        return json.loads(body)

    @property
    def _run(self) -> RunState:
        if self._open_run is None:
            raise UsageError("The engine is not open; use it as `async with Engine(folder) as engine:`.")
        return self._open_run
