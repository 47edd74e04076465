"""Chat models, which can weigh answers or write their own."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from llguidance import LLTokenizer
from llguidance.hf import from_tokenizer
from transformers import AutoModelForCausalLM, PreTrainedConfig, PreTrainedModel

from evenhand.core.calls import Call, Usage
from evenhand.core.errors import UsageError
from evenhand.models.local.decoding import Decoding
from evenhand.models.local.jobs import Choice, Job, Result, log_odds
from evenhand.models.local.prefixes import PrefixCache
from evenhand.models.local.runner import Batching, Runner
from evenhand.models.local.sampling import Grammar
from evenhand.models.local.turns import plain_turns
from evenhand.models.local.writing import Draft, Writing

_FREE_TOKENS = 16
"""A step costs little more for this many tokens than for one, so a small batch fills it with guesses."""
_FURTHEST_GUESS = 4
_WRITING_BATCH_TOKENS = 12288


class CausalRunner(Runner):
    auto_class = AutoModelForCausalLM

    def __init__(self, name: str, network: PreTrainedModel, tokenizer: Any) -> None:
        if not tokenizer.chat_template:
            raise UsageError(f"{name} has no chat template. Use its instruction-tuned version.")
        super().__init__(name, network, tokenizer)
        self._prefixes = PrefixCache(network)
        ends = network.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        self._stops = [token for token in dict.fromkeys([tokenizer.eos_token_id, *ends]) if token is not None]

    @staticmethod
    def supports(architecture: str, config: PreTrainedConfig) -> bool:
        # The state of a recurrent layer cannot be cut back to a shared prefix.
        layers = set(getattr(config, "layer_types", None) or ())
        only_attention = layers <= {"full_attention", "sliding_attention"}
        return only_attention and architecture.endswith(("ForCausalLM", "LMHeadModel"))

    def prepare(self, call: Call) -> Choice | Writing:
        turns = plain_turns(call)
        lead = turns.pop()["content"].rstrip() if turns[-1]["role"] == "assistant" else ""
        tokens = self.tokenizer.encode_chat(turns, lead)
        if call.answers:
            return self.choice(tokens, call.answers, lead)
        self.check_fits(tokens)
        return Writing(tokens, call, min(call.max_tokens, self.window - len(tokens)))

    def run(self, jobs: list[Any]) -> list[Result]:
        return self._weigh(jobs) if isinstance(jobs[0], Choice) else self._write(jobs)

    def batching(self, job: Job) -> Batching:
        if isinstance(job, Choice):
            return super().batching(job)._replace(padded=False)
        # Writing takes long whatever the batch's size, so it is worth waiting for company.
        return Batching(_WRITING_BATCH_TOKENS, padded=False, patience=0.3)

    def _weigh(self, jobs: list[Choice]) -> list[Result]:
        batch = self._read(jobs)
        return [
            log_odds(float(logits[job.first] - logits[job.second]), Usage(job.length, cached=batch.cached))
            for job, logits in zip(jobs, batch.logits, strict=True)
        ]

    def _write(self, jobs: list[Writing]) -> list[Result]:
        drafts = [Draft(job, self._grammar(job.call), self._stops) for job in jobs]
        batch = self._read(jobs)
        for draft, logits in zip(drafts, batch.logits, strict=True):
            draft.extend(logits)
        while active := {row: draft for row, draft in enumerate(drafts) if draft.wants_more}:
            ahead = min(_FREE_TOKENS // len(active), _FURTHEST_GUESS)
            fed = {row: [draft.tokens[-1], *draft.guess(ahead)] for row, draft in active.items()}
            for (row, draft), logits in zip(active.items(), batch.read(fed), strict=True):
                draft.follow(fed[row][1:], logits)
                batch.rewind(row, len(jobs[row].tokens) + len(draft.tokens) - 1 if draft.wants_more else 0)
        return [
            Result(
                self.tokenizer.decode(draft.tokens),
                Usage(len(job.tokens), len(draft.tokens), batch.cached),
                cut_off=not draft.is_complete,
            )
            for job, draft in zip(jobs, drafts, strict=True)
        ]

    def _read(self, jobs: Sequence[Job]) -> Decoding:
        return Decoding(self.network, self._prefixes, [job.tokens for job in jobs])

    def _grammar(self, call: Call) -> Grammar | None:
        return None if call.schema is None else Grammar(call.schema, self._vocabulary)

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        # A model's output layer is often padded beyond its tokenizer's last token.
        size = max(self.network.config.vocab_size, len(self.tokenizer.pretrained))
        return from_tokenizer(self.tokenizer.pretrained, n_vocab=size, eos_token=self._stops)
