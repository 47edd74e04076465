"""A chat model in a GGUF file, which can weigh answers or write its own."""

import math
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

from evenhand.core.calls import Usage
from evenhand.models.local.jobs import Choice, Job, Result, Writing, log_odds
from evenhand.models.local.llama.prefixes import Prefixes
from evenhand.models.local.llama.server import Server
from evenhand.models.local.runner import Batching, ChatRunner
from evenhand.models.local.template import ChatTemplate

_BOOST = 100.0
"""Added to the logits of both answers, so that they are the two likeliest tokens and keep their ratio."""
_TEMPERATURE = 4.0
"""Flattens the odds while they pass through float32 probabilities."""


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

    def batching(self, job: Job) -> Batching:
        # Writing takes long whatever the batch's size, so it is worth waiting for company.
        patience = 0.3 if isinstance(job, Writing) else 0.0
        return Batching(self._server.context, False, patience, most=self._server.slots)

    def run(self, jobs: list[Any]) -> list[Result]:
        self._server.make_room(max(job.length for job in jobs) + 1)
        self._prefixes.load(jobs)
        pool = ThreadPoolExecutor(len(jobs))
        try:
            results = list(
                pool.map(self._weigh if isinstance(jobs[0], Choice) else self._write, jobs, count())
            )
        finally:
            pool.shutdown(wait=False)
        for slot, (job, result) in enumerate(zip(jobs, results, strict=True)):
            if isinstance(job, Writing) or len(jobs) == 1:
                # The slot holds the reply too, which takes up room but matches no prompt.
                self._prefixes.save(slot, job.tokens + [-1] * result.usage.output)
        return results

    def close(self) -> None:
        self._server.stop()

    def _weigh(self, job: Choice, slot: int) -> Result:
        reply = self._complete(
            job,
            id_slot=slot,
            n_predict=1,
            logit_bias=[[job.first, _BOOST], [job.second, _BOOST]],
            temperature=_TEMPERATURE,
            samplers=["top_k", "temperature"],
            top_k=2,
            n_probs=2,
            post_sampling_probs=True,
        )
        found = {top["id"]: top["prob"] for top in reply["completion_probabilities"][0]["top_probs"]}
        first, second = (math.log(found.get(each) or sys.float_info.min) for each in (job.first, job.second))
        return log_odds(
            _TEMPERATURE * (first - second), Usage(job.length, cached=reply["timings"]["cache_n"])
        )

    def _write(self, job: Writing, slot: int) -> Result:
        reply = self._complete(
            job,
            id_slot=slot,
            n_predict=job.max_tokens,
            grammar=job.grammar and f"%llguidance {{}}\n{job.grammar}",
            samplers=["temperature", "top_p"],
            temperature=job.temperature,
            top_p=job.top_p,
            seed=-1 if job.seed is None else job.seed,
        )
        usage = Usage(len(job.tokens), reply["tokens_predicted"], reply["timings"]["cache_n"])
        return Result(reply["content"], usage, cut_off=reply["stop_type"] == "limit")

    def _complete(self, job: Job, **settings: object) -> Any:
        return self._server.request("/completion", {"prompt": job.tokens, **settings})
