"""Chat models that llama.cpp does not run, or that should not be quantised."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from llguidance import LLMatcher, LLTokenizer
from llguidance.hf import from_tokenizer
from transformers import AutoModelForCausalLM, PreTrainedConfig, PreTrainedModel, TopPLogitsWarper
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from evenhand.core.calls import Usage
from evenhand.core.errors import UsageError
from evenhand.models.local.jobs import Choice, Job, Result, Writing, log_odds
from evenhand.models.local.runner import Batching, ChatRunner
from evenhand.models.local.template import ChatTemplate
from evenhand.models.local.torch_runner import TorchRunner

_WRITING_BATCH_TOKENS = 8192


class CausalRunner(TorchRunner, ChatRunner):
    auto_class = AutoModelForCausalLM

    def __init__(self, name: str, network: PreTrainedModel, tokenizer: Any) -> None:
        if not tokenizer.chat_template:
            raise UsageError(f"{name} has no chat template. Use its instruction-tuned version.")
        super().__init__(name, network, tokenizer)
        self.template = ChatTemplate(tokenizer.get_chat_template(), tokenizer.special_tokens_map)
        ends = network.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        self._stops = [token for token in dict.fromkeys([tokenizer.eos_token_id, *ends]) if token is not None]

    @staticmethod
    def supports(architecture: str, config: PreTrainedConfig) -> bool:
        # A family that also reads images, such as Gemma 3, is named for conditional generation.
        writes = architecture.endswith(("ForCausalLM", "LMHeadModel", "ForConditionalGeneration"))
        return writes and config.model_type in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

    def encode_markup(self, text: str) -> list[int]:
        return self.tokenizer.encode_markup(text)

    def batching(self, job: Job) -> Batching:
        if isinstance(job, Choice):
            return super().batching(job)
        # Writing takes long whatever the batch's size, so it is worth waiting for company.
        return Batching(_WRITING_BATCH_TOKENS, padded=False, patience=0.3)

    def run(self, jobs: list[Any]) -> list[Result]:
        return self._weigh(jobs) if isinstance(jobs[0], Choice) else self._write(jobs)

    def _weigh(self, jobs: list[Choice]) -> list[Result]:
        output = self._generate(jobs, max_new_tokens=1, output_logits=True, return_dict_in_generate=True)
        return [
            log_odds(float(logits[job.first] - logits[job.second]), Usage(job.length))
            for job, logits in zip(jobs, output.logits[0], strict=True)
        ]

    def _write(self, jobs: list[Writing]) -> list[Result]:
        drafts = [_Draft(job, self._matcher(job), self._stops) for job in jobs]

        def choose(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            # Each row has its own grammar, sampling and cap, so `generate` is left one token to pick.
            picks = [draft.extend(row) for draft, row in zip(drafts, logits.cpu(), strict=True)]
            return torch.nn.functional.one_hot(torch.tensor(picks), logits.shape[1]).log().to(logits)

        self._generate(jobs, max_new_tokens=max(job.max_tokens for job in jobs), logits_processor=[choose])
        return [
            Result(
                self.tokenizer.decode(draft.tokens),
                Usage(len(job.tokens), len(draft.tokens)),
                cut_off=not draft.is_complete,
            )
            for job, draft in zip(jobs, drafts, strict=True)
        ]

    def _generate(self, jobs: Sequence[Job], **options: Any) -> Any:
        rows = self.tokenizer.pad([job.tokens[::-1] for job in jobs], self.network.device)
        tokens, mask = (each.flip(1) for each in rows)
        options |= {"eos_token_id": self._stops, "pad_token_id": self._stops[0], "repetition_penalty": 1.0}
        return self.network.generate(tokens, attention_mask=mask, do_sample=False, **options)  # type: ignore[operator]

    def _matcher(self, job: Writing) -> LLMatcher | None:
        return LLMatcher(self._vocabulary, job.grammar, log_level=0) if job.grammar else None

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        # A model's output layer is often padded beyond its tokenizer's last token.
        size = max(self.network.config.get_text_config().vocab_size, len(self.tokenizer.pretrained))
        return from_tokenizer(self.tokenizer.pretrained, n_vocab=size, eos_token=self._stops)


class _Draft:
    """A reply in progress. It has its own random generator, so that it does not depend on its batch."""

    def __init__(self, job: Writing, matcher: LLMatcher | None, stops: Sequence[int]) -> None:
        self.tokens: list[int] = []
        self.is_complete = False
        self._job, self._matcher, self._stops = job, matcher, stops
        self._random = None if job.seed is None else torch.Generator().manual_seed(job.seed)

    def extend(self, logits: torch.Tensor) -> int:
        """Pick the next token. Once the reply has ended, that is a stop token."""
        if self.is_complete or len(self.tokens) == self._job.max_tokens:
            return self._stops[0]
        if self._matcher:
            allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
            logits = logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)
        self.tokens.append(token := self._pick(logits))
        self.is_complete = token in self._stops
        if self._matcher and not self.is_complete:
            self._matcher.consume_token(token)
            self.is_complete = self._matcher.is_stopped()
        return token

    def _pick(self, logits: Any) -> int:
        if self._job.temperature <= 0:
            return int(logits.argmax())
        nucleus = TopPLogitsWarper(self._job.top_p)(logits, logits[None] / self._job.temperature)
        return int(nucleus[0].softmax(0).multinomial(1, generator=self._random))
