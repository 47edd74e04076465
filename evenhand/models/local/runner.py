"""What every kind of loaded model has in common, whichever library runs it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from evenhand.compute import Batcher
from evenhand.core.calls import Call
from evenhand.core.errors import TooLong, UsageError
from evenhand.models.local.jobs import Choice, Job, Result, Writing, plain_turns
from evenhand.models.local.template import ChatTemplate


class Batching(NamedTuple):
    """A `Batcher`'s settings."""

    max_tokens: int
    padded: bool = True
    patience: float = 0.0


class Runner(ABC):
    """A loaded model. `submit` and `close` are called from the event loop, and the rest on the worker."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._batchers: dict[type[Job], Batcher[Job, tuple[Result, float]]] = {}

    @property
    @abstractmethod
    def window(self) -> int:
        """The most tokens that the model can read."""

    @abstractmethod
    def encode(self, text: str) -> list[int]:
        """The tokens of plain text, with no control token."""

    @abstractmethod
    def prepare(self, call: Call) -> Job:
        """Tokenise a call, or raise if this model cannot answer it."""

    @abstractmethod
    def batching(self, job: Job) -> Batching:
        """How jobs of this one's type are batched."""

    @abstractmethod
    def run(self, jobs: list[Any]) -> list[Result]:
        """Run a batch of jobs from `prepare`, all of one type."""

    def close(self) -> None:  # noqa: B027 - weights in this process are freed with the runner
        """Stop whatever runs outside this process."""

    async def submit(self, job: Job) -> tuple[Result, float]:
        """A job's result, and the seconds that its batch took."""
        if type(job) not in self._batchers:
            self._batchers[type(job)] = Batcher(
                self._run_timed, length=lambda job: job.length, **self.batching(job)._asdict()
            )
        return await self._batchers[type(job)].submit(job)

    def check_fits(self, tokens: list[int]) -> None:
        if len(tokens) > self.window:
            raise TooLong(
                f"The input has {len(tokens):,} tokens, and {self.name} reads at most {self.window:,}. "
                "Split the text, or use a model with a longer window."
            )

    def choice(self, tokens: list[int], answers: Sequence[str], lead: str = "") -> Choice:
        """The job of weighing two answers, each continuing `lead`."""
        if len(answers) != 2 or not all(answer.strip() for answer in answers):
            raise UsageError(f"{self.name} weighs two answers, such as 'yes' and 'no', not {list(answers)}.")
        said = len(self.encode(lead))
        first, second = (self.encode(f"{lead} {each.strip()}".lstrip())[said] for each in answers)
        if first == second:
            raise UsageError(
                f"{self.name} cannot tell {answers[0]!r} from {answers[1]!r}: they begin with the same "
                "token. Choose answers that begin differently."
            )
        self.check_fits(tokens)
        return Choice(tokens, first, second)

    def _run_timed(self, jobs: list[Job]) -> list[tuple[Result, float]]:
        start = time.perf_counter()
        results = self.run(jobs)
        seconds = time.perf_counter() - start
        return [(result, seconds) for result in results]


class ChatRunner(Runner):
    """A chat model, which can weigh answers or write its own."""

    template: ChatTemplate

    @abstractmethod
    def encode_markup(self, text: str) -> list[int]:
        """The tokens of a template's own text, control tokens included."""

    def prepare(self, call: Call) -> Job:
        return self.tokenize(call)

    def tokenize(self, call: Call) -> Choice | Writing:
        turns = plain_turns(call)
        lead = turns.pop()["content"].rstrip() if turns[-1]["role"] == "assistant" else ""
        tokens = self.template.encode(turns, lead, self.encode, self.encode_markup)
        if call.answers:
            return self.choice(tokens, call.answers, lead)
        self.check_fits(tokens)
        return Writing.of(call, tokens, min(call.max_tokens, self.window - len(tokens)))
