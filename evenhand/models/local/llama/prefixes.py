"""Reading once the beginning that prompts share: a role's instructions, or the texts of an earlier round."""

from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from evenhand.models.local.jobs import Job
from evenhand.models.local.llama.server import Server

_MOST_KEPT_TOKENS = 12_000
"""About 1 GB of temporary files, for a model of 3B parameters."""
_WORTH_SHARING = 12

Tokens = tuple[int, ...]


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
