"""How well the checker tells faithful rewrites from those that invent or lose a fact."""

from importlib import resources
from pathlib import Path

import numpy as np

from evenhand.agents.base import Agent
from evenhand.agents.rewriting.checker import Objections
from evenhand.agents.rewriting.matcher import Change
from evenhand.analysis.metrics import bootstrap
from evenhand.analysis.tables import Cell, Results
from evenhand.corpus import read_table
from evenhand.protocols.engine import Engine
from evenhand.runs.stages import ask_each


async def evaluate_checker(checker: Agent[Change, Objections], out: Path) -> list[Results]:
    """Check the packaged test cases, which are model-written and model-labelled."""
    with resources.as_file(resources.files("evenhand") / "data" / "rewrite_cases.csv") as file:
        cases = [row for row in read_table(file).rows if row[0] == "test"]
    async with Engine(out / "checker") as engine:
        changes = [Change(before=text, after=rewrite) for _, _, text, rewrite in cases]
        objected = np.array([bool(each.complaints) for each in await ask_each(engine, checker, changes)])
    faults = np.array([fault for _, fault, _, _ in cases])
    measures = {
        "Precision": (faults != "none")[objected],
        "Recall": objected[faults != "none"],
        "Recall of invented facts": objected[faults == "invented"],
        "Recall of lost facts": objected[faults == "lost"],
    }
    rows: list[list[Cell]] = [
        [name, len(hits), bootstrap(np.mean, hits) if len(hits) else None] for name, hits in measures.items()
    ]
    return [Results("The checker, on model-labelled rewrites", ["Measure", "Rewrites", "Value"], rows)]
