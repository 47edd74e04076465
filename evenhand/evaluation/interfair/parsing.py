"""InterFair's table 1: how often the parser gives exactly the expected labels."""

import json
from collections.abc import Collection, Sequence
from importlib import resources
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from evenhand.agents.feedback.parser import Feedback
from evenhand.analysis.metrics import bootstrap
from evenhand.analysis.tables import Cell, Results
from evenhand.explainers.words import words_of
from evenhand.protocols.engine import Engine
from evenhand.runs.estimate import Estimate
from evenhand.runs.stages import ask_each
from evenhand.workflows.fairness.parsing import estimate_parsing
from evenhand.workflows.fairness.setup import VERSION, seat_parser
from evenhand.workflows.options import ParserOptions

_COMPOSITIONAL = 3
"""Separate spans in the expected labels."""


def read_cases(path: Path | None = None) -> dict[Feedback, tuple[str, ...]]:
    source = path or resources.files("evenhand") / "data" / "feedback_test.jsonl"
    cases = map(json.loads, source.read_text("utf-8").splitlines())
    return {Feedback.model_validate(case): _expected(case) for case in cases}


async def evaluate_parser(
    cases: dict[Feedback, tuple[str, ...]],
    out: Path,
    shots: Sequence[int | None],
    config: Path | None,
    *,
    pay_again: bool = False,
) -> list[Results]:
    spans = np.array([sum(label != "NA" for label, _ in groupby(labels)) for labels in cases.values()])
    rows: list[list[Cell]] = []
    for count in shots:
        async with Engine(out / "parser", version=VERSION, pay_again=pay_again) as engine:
            parses = await ask_each(
                engine, seat_parser(ParserOptions(config=config, shots=count)), list(cases)
            )
        right = np.array(
            [parse.labels == labels for parse, labels in zip(parses, cases.values(), strict=True)]
        )
        shares = [float(right[part].mean()) for part in (spans < _COMPOSITIONAL, spans >= _COMPOSITIONAL)]
        rows.append(
            [
                count or "No chat model",
                *shares,
                bootstrap(np.mean, right),
                sum(bool(parse.question) for parse in parses),
            ]
        )
    columns = ["Examples", "One or two spans", "Three or more", "Overall", "Questions back"]
    return [Results(f"The parser's exact match on {len(cases)} model-labelled cases", columns, rows)]


async def estimate_parser(
    cases: Collection[Feedback], shots: Sequence[int | None], config: Path | None
) -> Estimate:
    return Estimate.total(
        [await estimate_parsing(cases, ParserOptions(config=config, shots=count)) for count in shots]
    )


def _expected(case: dict[str, Any]) -> tuple[str, ...]:
    """Each word's expected label. A listed phrase labels all its occurrences, matching case."""
    words = words_of(case["text"])
    labels = ["NA"] * len(words)
    for label in ("High", "Low"):
        for phrase in map(words_of, case[label.lower()]):
            for start in range(len(words)):
                if words[start : start + len(phrase)] == phrase:
                    labels[start : start + len(phrase)] = [label] * len(phrase)
    return tuple(labels)
