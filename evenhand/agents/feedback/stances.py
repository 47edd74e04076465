"""The stance reader: a small local model that says which words of a piece of feedback are judged, and how."""

from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import get_args

from evenhand.agents.encoder import EncoderAgent
from evenhand.agents.feedback.grammar import PHRASES, Grammar
from evenhand.agents.feedback.parser import Stance
from evenhand.agents.feedback.spelling import cues_for
from evenhand.compute.download import cached_asset
from evenhand.core.context import Context
from evenhand.core.encoding import digest
from evenhand.core.logs import get_logger
from evenhand.core.messages import Message

_ENCODER = "MoritzLaurer/deberta-v3-xsmall-zeroshot-v1.1-all-33"
_STEPS, _BATCH, _LONGEST = 900, 12, 130
_RECIPE = 1
"""Raise it when the network or its training changes, so that cached weights are trained again."""


class CuedFeedback(Message):
    """A piece of feedback, with a cue for each word: whether the text has it, or it names the attribute."""

    feedback: str
    cues: tuple[int, ...]


class Stances(Message):
    """For each word of some feedback, the chances that it is called a problem, and that it is called fine."""

    problem: tuple[float, ...]
    fine: tuple[float, ...]


class StanceReader(EncoderAgent[CuedFeedback, Stances], stored_as="StanceReader"):
    """Reads feedback with an encoder, which is trained on made-up feedback at its first use, and cached."""

    def __init__(self, name: str = "stances", *, encoder: str = _ENCODER, steps: int = _STEPS) -> None:
        super().__init__(name, encoder, self._load)
        self._steps = steps

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._encoder.fingerprint, PHRASES.read_text("utf-8"), f"{_RECIPE} {self._steps}")

    async def respond(self, request: CuedFeedback, context: Context) -> Stances:
        rows = await self._encoder((request.feedback, request.cues))
        problem, fine, _ = (tuple(round(each, 3) for each in column) for column in zip(*rows, strict=True))
        return Stances(problem=problem, fine=fine)

    def _load(self, name: str) -> Callable[[list[tuple[str, tuple[int, ...]]]], list[list[list[float]]]]:
        from evenhand.explainers.stances import StanceNetwork

        weights = cached_asset(f"stances-{self.fingerprint}.safetensors", partial(_train, name, self._steps))
        return StanceNetwork(name, weights).chances


def _train(name: str, steps: int, out: Path) -> None:
    from evenhand.explainers.stances import train_stances

    get_logger().warning("Training the feedback parser, which takes a few minutes; this happens once")
    random = Random(0)
    grammar, examples = Grammar(random), list[tuple[tuple[str, tuple[int, ...]], list[int]]]()
    while len(examples) < steps * _BATCH:
        feedback, text, attribute, stances = grammar.example()
        if len(feedback) <= _LONGEST:
            cued = (feedback, cues_for(feedback, text, attribute))
            examples.append((cued, list(map(get_args(Stance).index, stances))))
    examples.sort(key=lambda example: len(example[0][0]))  # Then little of a batch is padding.
    batches = [examples[start : start + _BATCH] for start in range(0, len(examples), _BATCH)]
    train_stances(name, random.sample(batches, steps), out)
