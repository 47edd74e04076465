"""The `evenhand eval` commands for panels and protocols."""

from typing import Annotated, Literal

import typer
from typer import Option

from evenhand.cli import common
from evenhand.cli.evaluate.shared import OUT, Data, Out, report

app = typer.Typer()


@app.command()
def panel(
    data: Data,
    preset: Literal["quick", "best", "commercial"] = "best",
    bias: Annotated[list[str] | None, Option(metavar="KIND", help="Only these kinds.")] = None,
    sample: Annotated[int | None, Option(metavar="N", min=30, help="Only this many texts of each.")] = None,
    out: Out = OUT,
) -> None:
    """A local panel against people's labels."""
    with common.command():
        from evenhand.agents.kinds import KINDS
        from evenhand.evaluation.panels import evaluate_panel

        report(evaluate_panel(data, out, preset, bias or list(KINDS), sample), out, f"panel-{preset}")


@app.command()
def debate(
    data: Data,
    sample: Annotated[int, Option(metavar="N", min=10, max=500, help="Test texts to score.")] = 60,
    debate_rounds: Annotated[int, Option(metavar="N", min=0, help="Rounds after the first votes.")] = 1,
    out: Out = OUT,
) -> None:
    """The chat preset under each protocol, against people's scores."""
    with common.command():
        from evenhand.config.presets import local_panel
        from evenhand.evaluation import datasets
        from evenhand.evaluation.debates import evaluate_debates

        people, seats = datasets.fsb(data, "test"), local_panel("gender", "chat")
        report(
            evaluate_debates(people, seats, out / "debate", size=sample, rounds=debate_rounds), out, "debate"
        )


@app.command()
def humans(data: Data, splits: Annotated[int, Option(min=1)] = 3, out: Out = OUT) -> None:
    """Protocols and scoring methods on FSB's human votes."""
    with common.command():
        from evenhand.evaluation.humans import evaluate_on_human_votes

        report(evaluate_on_human_votes(data, out, splits), out, "humans")
