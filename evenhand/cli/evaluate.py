import asyncio
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Option

from evenhand.cli import common

if TYPE_CHECKING:
    from evenhand.evaluation.tables import Results

app = typer.Typer(no_args_is_help=True, help="Measure Evenhand on public data. Writes Markdown and JSON.")

Data = Annotated[Path, Option(metavar="DIR", help="Folder that holds babe/, fsb/, toxicbias/ and wnc/.")]
Out = Annotated[Path, Option(metavar="DIR", help="Folder for the tables and the runs behind them.")]
OUT = Path("runs/eval")


@app.command()
def panel(
    data: Data,
    preset: Literal["quick", "best"] = "best",
    bias: Annotated[list[str] | None, Option(metavar="KIND", help="Only these kinds.")] = None,
    out: Out = OUT,
) -> None:
    """A local panel against people's labels."""
    with common.command():
        from evenhand.agents.kinds import KINDS
        from evenhand.evaluation.panels import evaluate_panel

        report(evaluate_panel(data, out, preset, bias or list(KINDS)), out, f"panel-{preset}")


@app.command()
def humans(data: Data, splits: Annotated[int, Option(min=1)] = 10, out: Out = OUT) -> None:
    """Protocols and scoring methods on FSB's human votes."""
    with common.command():
        from evenhand.evaluation.humans import evaluate_on_human_votes

        report(evaluate_on_human_votes(data / "fsb" / "fsb-tuples-annotations.csv", splits), out, "humans")


@app.command()
def explainer(data: Data, explainer: common.ExplainerFolder, out: Out = OUT) -> None:
    """An explainer's labels and words against people's, for each kind of saliency."""
    with common.command():
        from evenhand.evaluation.saliency import evaluate_explainer

        report(evaluate_explainer(data, out, explainer), out, "explainer")


def report(experiment: "Coroutine[Any, Any, list[Results]]", out: Path, name: str) -> None:
    from evenhand.evaluation.tables import save

    tables = asyncio.run(experiment)
    save(tables, out, name)
    common.say("\n\n".join(map(str, tables)))
