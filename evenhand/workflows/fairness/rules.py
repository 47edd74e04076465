"""Corrections that a user has chosen to keep, in that user's own folder."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from evenhand.agents.feedback.marker import KINDS, Instruction, stem
from evenhand.core.errors import UsageError
from evenhand.corpus import replacing
from evenhand.explainers.words import words_of

FILE_NAME = "rules.json"


class Rule(Instruction):
    """An instruction that a user has kept."""

    id: int

    @property
    def instruction(self) -> Instruction:
        return Instruction(target=self.target, mark=self.mark)


class _Saved(BaseModel):
    format: Literal[1] = 1
    issued: int = 0
    """Ids are never reused, so that one in an old output cannot come to mean another rule."""
    rules: list[Rule] = []


class RuleBook:
    """The rules saved in a folder, which `predict_fair` applies to every text."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.path = Path(folder, FILE_NAME)

    def __iter__(self) -> Iterator[Rule]:
        return iter(self._read().rules)

    def add(self, instructions: Iterable[Instruction]) -> list[Rule]:
        """Keep some instructions. Each takes the place of any rule about the same words."""
        added = []
        with self._editing() as saved:
            for each in instructions:
                if not words_of(each.target) or (each.target.startswith("<") and each.target not in KINDS):
                    raise UsageError(
                        f"A rule is about words, or one of {', '.join(KINDS)}; not {each.target!r}."
                    )
                alike = [rule for rule in saved.rules if _key(rule.target) == _key(each.target)]
                same = next((rule for rule in alike if rule.mark == each.mark), None)
                saved.issued += not same
                added.append(same or Rule(id=saved.issued, target=each.target, mark=each.mark))
                saved.rules = [*(rule for rule in saved.rules if rule not in alike), added[-1]]
        return added

    def delete(self, *ids: int) -> None:
        with self._editing() as saved:
            if unknown := set(ids) - {rule.id for rule in saved.rules}:
                raise UsageError(
                    f"There is no rule {min(unknown)} in {self.path}; see `evenhand fair rules list`."
                )
            saved.rules = [rule for rule in saved.rules if rule.id not in ids]

    def _read(self) -> _Saved:
        try:
            return _Saved.model_validate_json(self.path.read_text("utf-8-sig"))
        except FileNotFoundError:
            return _Saved()
        except (OSError, UnicodeDecodeError, ValidationError) as error:
            cause = str(error)
            if isinstance(error, ValidationError):
                first = error.errors()[0]
                cause = ": ".join([*map(str, first["loc"]), first["msg"]])
            raise UsageError(
                f"{self.path} is damaged or from a later release ({cause}); mend it, or move it away."
            ) from None

    @contextmanager
    def _editing(self) -> Iterator[_Saved]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"Cannot make {self.path.parent} ({error.strerror}); choose another folder."
            ) from None
        with FileLock(self.path.with_name(f".{FILE_NAME}.lock")):
            saved = self._read()
            yield saved
            with replacing(self.path) as stream:
                stream.write(saved.model_dump_json(indent=2) + "\n")


def _key(target: str) -> list[str]:
    return [target] if target in KINDS else [stem(word) for word in words_of(target)]
