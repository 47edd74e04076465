"""Instruction-tuned encoder-decoders, such as FLAN-T5."""

import torch
from transformers import AutoModelForSeq2SeqLM, PreTrainedConfig

from evenhand.core.calls import Call, Usage
from evenhand.models.local.jobs import Choice, Result, last_user_turn, log_odds
from evenhand.models.local.torch_runner import TorchRunner

RELATIVE_WINDOW = 2048
"""T5 has only relative positions, so it can read past the 512 tokens that its tokenizer declares."""


class Seq2SeqRunner(TorchRunner):
    auto_class = AutoModelForSeq2SeqLM

    @staticmethod
    def supports(architecture: str, config: PreTrainedConfig) -> bool:
        return config.is_encoder_decoder and architecture.endswith("ForConditionalGeneration")

    @property
    def window(self) -> int:
        is_relative = hasattr(self.network.config, "relative_attention_num_buckets")
        return RELATIVE_WINDOW if is_relative else super().window

    def prepare(self, call: Call) -> Choice:
        self.check_only_weighs(call)
        return self.choice(self.tokenizer.encode(last_user_turn(call)), call.answers)

    def run(self, jobs: list[Choice]) -> list[Result]:
        tokens, mask = self.tokenizer.pad([job.tokens for job in jobs], self.network.device)
        start = torch.full_like(tokens[:, :1], self.network.config.decoder_start_token_id)
        output = self.network(input_ids=tokens, attention_mask=mask, decoder_input_ids=start, use_cache=False)
        return [
            log_odds(float(logits[job.first] - logits[job.second]), Usage(input=job.length))
            for job, logits in zip(jobs, output.logits[:, 0].cpu(), strict=True)
        ]
