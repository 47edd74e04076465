"""What the three kinds of loaded model have in common."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from transformers import PreTrainedConfig, PreTrainedModel

from evenhand.compute import Batcher
from evenhand.compute.devices import mixed_precision
from evenhand.core.calls import Call
from evenhand.core.errors import CallFailed, UsageError
from evenhand.models.local.jobs import Choice, Job, Result
from evenhand.models.local.tokens import Tokenizer

CPU_BATCH_TOKENS = 1024
GPU_BATCH_TOKENS = 16384


class Batching(NamedTuple):
    """A `Batcher`'s settings."""

    max_tokens: int
    padded: bool = True
    patience: float = 0.0


class Runner(ABC):
    """A loaded model. Only `submit` is called from the event loop; the rest runs on the worker thread."""

    auto_class: ClassVar[Any]
    """The class in transformers that loads this kind of model."""

    def __init__(self, name: str, network: PreTrainedModel, tokenizer: Any) -> None:
        self.name = name
        self.network = network
        self.tokenizer = Tokenizer(tokenizer)
        self._batchers: dict[type[Job], Batcher[Job, tuple[Result, float]]] = {}

    @staticmethod
    @abstractmethod
    def supports(architecture: str, config: PreTrainedConfig) -> bool: ...

    @abstractmethod
    def prepare(self, call: Call) -> Job:
        """Tokenise a call, or raise if this model cannot answer it."""

    @abstractmethod
    def run(self, jobs: list[Any]) -> list[Result]:
        """Run a batch of jobs from `prepare`, all of one type."""

    @property
    def window(self) -> int:
        """The most tokens that the model can read."""
        positions = getattr(self.network.config, "max_position_embeddings", self.tokenizer.max_length)
        return min(positions, self.tokenizer.max_length)

    def batching(self, job: Job) -> Batching:
        return Batching(CPU_BATCH_TOKENS if self.network.device.type == "cpu" else GPU_BATCH_TOKENS)

    async def submit(self, job: Job) -> tuple[Result, float]:
        """A job's result, and the seconds that its batch took."""
        if type(job) not in self._batchers:
            self._batchers[type(job)] = Batcher(
                self._run_timed, length=lambda job: job.length, **self.batching(job)._asdict()
            )
        return await self._batchers[type(job)].submit(job)

    def check_fits(self, tokens: list[int]) -> None:
        if len(tokens) > self.window:
            raise CallFailed(
                f"The input has {len(tokens):,} tokens, and {self.name} reads at most {self.window:,}. "
                "Split the text, or use a model with a longer window."
            )

    def check_only_weighs(self, call: Call) -> None:
        if not call.answers:
            raise UsageError(
                f"{self.name} can score texts but cannot write. "
                "Give this seat a chat model, such as HuggingFaceTB/SmolLM2-1.7B-Instruct."
            )

    def choice(self, tokens: list[int], answers: Sequence[str], lead: str = "") -> Choice:
        """The job of weighing two answers, each continuing `lead`."""
        if len(answers) != 2 or not all(answer.strip() for answer in answers):
            raise UsageError(f"{self.name} weighs two answers, such as 'yes' and 'no', not {list(answers)}.")
        first, second = (self.tokenizer.first_token(answer, lead) for answer in answers)
        if first == second:
            raise UsageError(
                f"{self.name} cannot tell {answers[0]!r} from {answers[1]!r}: they begin with the same "
                "token. Choose answers that begin differently."
            )
        self.check_fits(tokens)
        return Choice(tokens, first, second)

    def _run_timed(self, jobs: list[Job]) -> list[tuple[Result, float]]:
        start = time.perf_counter()
        try:
            with torch.inference_mode(), mixed_precision(self.network.device):
                results = self.run(jobs)
        except torch.OutOfMemoryError as error:
            raise CallFailed(f"{self.name} ran out of memory on {jobs[0].length:,} tokens.") from error
        seconds = time.perf_counter() - start
        return [(result, seconds) for result in results]
