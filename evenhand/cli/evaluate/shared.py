"""The options that experiments share, and how their tables are reported."""

import asyncio
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from evenhand.cli import common

if TYPE_CHECKING:
    from evenhand.analysis.tables import Results

Data = Annotated[Path, Option(metavar="DIR", help="Folder of the public data sets; see docs/evaluation.md.")]
Out = Annotated[Path, Option(metavar="DIR", help="Folder for the tables and the runs behind them.")]
Kind = Annotated[Literal["political", "race", "religion"], Option()]
Sample = Annotated[int, Option(metavar="N", min=10, help="Test texts to rewrite.")]
OUT = Path("runs/eval")


def report(experiment: "Coroutine[Any, Any, list[Results]]", out: Path, name: str) -> None:
    from evenhand.analysis.tables import save

    tables = asyncio.run(experiment)
    save(tables, out, name)
    common.say("\n\n".join(map(str, tables)))
