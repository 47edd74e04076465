"""A chat model in a GGUF file, which can weigh answers or write its own."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evenhand.core.calls import Call, Usage
from evenhand.models.local.jobs import Choice, Job, Result, Writing, log_odds
from evenhand.models.local.llama.prefixes import Prefixes
from evenhand.models.local.llama.server import Server
from evenhand.models.local.runner import Batching, ChatRunner
from evenhand.models.local.template import ChatTemplate

_BOOST = 100.0
"""Added to the logits of both answers, so that they are the two likeliest tokens and keep their ratio."""
_TEMPERATURE = 4.0
"""Flattens the odds while they pass through float32 probabilities."""


@dataclass(frozen=True, slots=True)
class _Untokenized(Job):
    """A call that waits for its batch. Tokenising needs the server, which may have to replace another's."""

    call: Call


class LlamaRunner(ChatRunner):
    def __init__(self, name: str, path: Path, *, on_gpu: bool) -> None:
        super().__init__(name)
        self._server = Server(path, on_gpu=on_gpu)
        props = self._server.request("/props")
        self._prefixes = Prefixes(self._server)
        ends = {name: props[name] for name in ("bos_token", "eos_token")}
        self.template = ChatTemplate(props["chat_template"], ends)
        self._window: int = self._server.request("/v1/models")["data"][0]["meta"]["n_ctx_train"]

    @property
    def window(self) -> int:
        return self._window

    def encode(self, text: str) -> list[int]:
        return self.encode_markup(text, controls=False)

    def encode_markup(self, text: str, controls: bool = True) -> list[int]:
        return list(self._server.request("/tokenize", {"content": text, "parse_special": controls})["tokens"])

    def prepare(self, call: Call) -> Job:
        return _Untokenized([], call)

    def batching(self, job: Job) -> Batching:
        # A job with no tokens counts as one, so a batch has a job for each slot.
        return Batching(self._server.slots, padded=False, patience=0.3)

    def run(self, jobs: list[_Untokenized]) -> list[Result]:
        tokenized = [self.tokenize(job.call) for job in jobs]
        self._server.make_room(max(job.length for job in tokenized) + 1)
        return [result for group in self._fitting(tokenized) for result in self._run_together(group)]

    def close(self) -> None:
        self._server.close()

    def _fitting(self, jobs: list[Choice | Writing]) -> Iterator[list[Choice | Writing]]:
        """The jobs, in groups that each fit the context."""
        group: list[Choice | Writing] = []
        for job in jobs:
            if sum(each.length + 1 for each in (*group, job)) > self._server.context:
                yield group
                group = []
            group.append(job)
        yield group

    def _run_together(self, jobs: list[Choice | Writing]) -> list[Result]:
        self._prefixes.load(jobs)
        bodies = [{"prompt": job.tokens, "id_slot": slot, **_settings(job)} for slot, job in enumerate(jobs)]
        results = list(map(_result, jobs, self._server.request_all("/completion", bodies)))
        for slot, (job, result) in enumerate(zip(jobs, results, strict=True)):
            if isinstance(job, Writing) or len(jobs) == 1:
                # The slot holds the reply too, which takes up room but matches no prompt.
                self._prefixes.save(slot, job.tokens + [-1] * result.usage.output)
        return results


def _settings(job: Choice | Writing) -> dict[str, object]:
    if isinstance(job, Choice):
        return {
            "n_predict": 1,
            "logit_bias": [[job.first, _BOOST], [job.second, _BOOST]],
            "samplers": ["top_k", "temperature"],
            "top_k": 2,
            "temperature": _TEMPERATURE,
            "n_probs": 2,
            "post_sampling_probs": True,
        }
    return {
        "n_predict": job.max_tokens,
        "grammar": job.grammar and f"%llguidance {{}}\n{job.grammar}",
        "logit_bias": list(job.logit_bias.items()),
        "samplers": ["temperature", "top_p"],
        "temperature": job.temperature,
        "top_p": job.top_p,
        "seed": -1 if job.seed is None else job.seed,
    }


def _result(job: Choice | Writing, reply: Any) -> Result:
    cached = reply["timings"]["cache_n"]
    if isinstance(job, Writing):
        usage = Usage(len(job.tokens), reply["tokens_predicted"], cached)
        return Result(reply["content"], usage, cut_off=reply["stop_type"] == "limit")
    found = {top["id"]: top["prob"] for top in reply["completion_probabilities"][0]["top_probs"]}
    first, second = (math.log(found.get(each) or sys.float_info.min) for each in (job.first, job.second))
    return log_odds(_TEMPERATURE * (first - second), Usage(job.length, cached=cached))
