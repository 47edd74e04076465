"""A chat model in a GGUF file, which can weigh answers or write its own.

It reads once the beginning that prompts share: a role's instructions, or the texts of an earlier round.
"""

import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from evenhand.core.calls import Call, Usage
from evenhand.models.local.jobs import Choice, Job, Result, Writing, log_odds
from evenhand.models.local.llama.grammars import Grammars, for_server
from evenhand.models.local.llama.server import Server
from evenhand.models.local.runner import Batching, ChatRunner
from evenhand.models.local.template import ChatTemplate

_MOST_KEPT_TOKENS = 12_000
"""About 1 GB of temporary files, for a model of 3B parameters."""
_WORTH_SHARING = 12

Tokens = tuple[int, ...]
_BOOST = 100.0
"""Added to the logits of both answers, so that they are the two likeliest tokens and keep their ratio."""
_TEMPERATURE = 4.0
"""Flattens the odds while they pass through float32 probabilities."""


class Prefixes:
    """The model's saved states after recent prompts. Without them, each slot would read its own copy."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._folder = server.folder
        self._files: dict[Tokens, str] = {}
        """The most recently used come last."""
        self._numbers = count()

    def load(self, jobs: Sequence[Job]) -> None:
        """Give each job's slot as much of its prompt as has been read before, or is shared with another."""
        if self._folder != self._server.folder:  # It has been restarted.
            self._folder, self._files = self._server.folder, {}
        for job in jobs:
            others = [*self._files, *(other.tokens for other in jobs if other is not job)]
            shared = max((_shared(job.tokens, other) for other in others), default=0)
            if shared >= _shared(job.tokens, self._best_for(job)) + _WORTH_SHARING:
                self._erase()
                self._restore(0, _closest(job.tokens, self._files))
                prefix = job.tokens[:shared]
                self._server.request("/completion", {"prompt": prefix, "n_predict": 1, "id_slot": 0})
                self.save(0, prefix)
        self._erase()
        for slot, job in enumerate(jobs):
            self._restore(slot, self._best_for(job))

    def save(self, slot: int, tokens: Sequence[int]) -> None:
        """Keep the state of a slot that holds these tokens."""
        file = self._files.pop(tuple(tokens), None) or str(next(self._numbers))
        self._act("save", slot, file)
        self._files[tuple(tokens)] = file
        while len(self._files) > 1 and sum(map(len, self._files)) > _MOST_KEPT_TOKENS:
            Path(self._folder, self._files.pop(next(iter(self._files)))).unlink()

    def _best_for(self, job: Job) -> Tokens:
        # The slots share one context, in which a job has room for its own length.
        return _closest(job.tokens, (saved for saved in self._files if len(saved) <= job.length))

    def _restore(self, slot: int, saved: Tokens) -> None:
        if saved:
            self._files[saved] = self._files.pop(saved)
            self._act("restore", slot, self._files[saved])

    def _erase(self) -> None:
        for slot in range(self._server.slots):
            self._act("erase", slot)

    def _act(self, action: str, slot: int, file: str = "") -> None:
        self._server.request(f"/slots/{slot}?action={action}", {"filename": file})


def _closest(prompt: Sequence[int], saved: Iterable[Tokens]) -> Tokens:
    return max([(), *saved], key=lambda tokens: (_shared(prompt, tokens), -len(tokens)))


def _shared(first: Sequence[int], second: Sequence[int]) -> int:
    """The length of the beginning that two prompts have in common."""
    differences = (
        index for index, (one, other) in enumerate(zip(first, second, strict=False)) if one != other
    )
    return next(differences, min(len(first), len(second)))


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
        self._grammars = Grammars(self._server)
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
        tokenized = [self._checked(job.call) for job in jobs]
        self._server.make_room(max(job.length for job in tokenized) + 1)
        return [result for group in self._fitting(tokenized) for result in self._run_together(group)]

    def close(self) -> None:
        self._server.close()

    def _checked(self, call: Call) -> Choice | Writing:
        job = self.tokenize(call)
        if isinstance(job, Writing) and call.schema is not None:
            return replace(job, grammar=self._grammars.followed(job.grammar, call.schema))
        return job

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
        replies = self._server.request_all("/completion", bodies)
        for slot, job in enumerate(jobs):
            if isinstance(job, Choice) and not replies[slot].get("completion_probabilities"):
                replies[slot] = self._server.request("/completion", bodies[slot] | self._with_letter(job))
        results = list(map(_result, jobs, replies))
        for slot, (job, result) in enumerate(zip(jobs, results, strict=True)):
            if isinstance(job, Writing) or len(jobs) == 1:
                # The slot holds the reply too, which takes up room but matches no prompt.
                self._prefixes.save(slot, job.tokens + [-1] * result.usage.output)
        return results

    def _with_letter(self, job: Choice) -> dict[str, object]:
        """Settings that make a letter the likeliest token, and the answers the next two.

        llama.cpp lists no odds when it has picked part of a character, as an emoji's first token often is.
        """
        letters = (self.encode(letter)[-1] for letter in "abc")
        letter = next(token for token in letters if token not in (job.first, job.second))
        boosts = [[job.first, _BOOST], [job.second, _BOOST], [letter, 2.5 * _BOOST]]
        return {"logit_bias": boosts, "top_k": 3, "n_probs": 3}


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
        "grammar": job.grammar and for_server(job.grammar),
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
