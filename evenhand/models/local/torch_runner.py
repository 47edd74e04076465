"""What the models that run through transformers have in common."""

from abc import abstractmethod
from typing import Any, ClassVar

import torch
from transformers import PreTrainedConfig, PreTrainedModel

from evenhand.compute.devices import mixed_precision
from evenhand.core.calls import Call
from evenhand.core.errors import CallFailed, UsageError
from evenhand.models.local.jobs import Job, Result
from evenhand.models.local.runner import Batching, Runner
from evenhand.models.local.tokens import Tokenizer

CPU_BATCH_TOKENS = 1024
GPU_BATCH_TOKENS = 16384


class TorchRunner(Runner):
    auto_class: ClassVar[Any]
    """The class in transformers that loads this kind of model."""

    def __init__(self, name: str, network: PreTrainedModel, tokenizer: Any) -> None:
        super().__init__(name)
        self.network = network
        self.tokenizer = Tokenizer(tokenizer)

    @staticmethod
    @abstractmethod
    def supports(architecture: str, config: PreTrainedConfig) -> bool: ...

    @property
    def window(self) -> int:
        longest = self.tokenizer.max_length
        return min(
            getattr(self.network.config.get_text_config(), "max_position_embeddings", longest), longest
        )

    def encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, framed=False)

    def batching(self, job: Job) -> Batching:
        return Batching(CPU_BATCH_TOKENS if self.network.device.type == "cpu" else GPU_BATCH_TOKENS)

    def check_only_weighs(self, call: Call) -> None:
        if not call.answers:
            raise UsageError(
                f"{self.name} can score texts but cannot write. "
                "Give this seat a chat model, such as ibm-granite/granite-3.3-2b-instruct."
            )

    def _run_timed(self, jobs: list[Job]) -> list[tuple[Result, float]]:
        try:
            with torch.inference_mode(), mixed_precision(self.network.device):
                return super()._run_timed(jobs)
        except torch.OutOfMemoryError as error:
            raise CallFailed(f"{self.name} ran out of memory on {jobs[0].length:,} tokens.") from error
