"""The annotation workflow, from end to end."""

import os
from collections.abc import Iterable
from pathlib import Path

from evenhand.core.errors import RunStopped
from evenhand.core.models import Model
from evenhand.corpus import Corpus
from evenhand.protocols.engine import Engine
from evenhand.protocols.panel import AnnotationProtocol, Panel
from evenhand.workflows.annotation.plan import Plan, find_protocol, name_bias, seat_panel
from evenhand.workflows.annotation.rating import Rating
from evenhand.workflows.annotation.results import Annotation, conclude
from evenhand.workflows.blocking import blocking


async def annotate(
    source: str | os.PathLike[str] | Iterable[str],
    bias: str,
    *,
    out: str | os.PathLike[str] | None = None,
    text_column: str | None = None,
    id_column: str | None = None,
    model: Model | None = None,
    config: str | os.PathLike[str] | None = None,
    panel: Panel | None = None,
    protocol: str | AnnotationProtocol = "quorum",
    tuples_per_item: float = 2,
    tuple_size: int = 4,
    seed: int = 0,
    progress: bool = True,
) -> Annotation:
    """Score each text for bias, from -1 (least) to 1 (most). Calling it again resumes it."""
    bias = name_bias(bias)
    corpus = Corpus.load(source, text_column=text_column, id_column=id_column)
    plan = Plan(
        corpus,
        bias,
        seat_panel(bias, panel, model, config),
        find_protocol(protocol),
        tuples_per_item,
        tuple_size,
        seed,
    )
    folder = Path(
        out or Path("runs", Path(source).stem if isinstance(source, str | os.PathLike) else "texts")
    )
    async with Engine(folder, seed=seed, settings=await plan.settings()) as engine:
        rating = Rating(plan, engine, progress=progress)
        try:
            await rating.run()
        except RunStopped as stop:
            return conclude(plan, rating.ledger, folder, str(stop))
        return conclude(plan, rating.ledger, folder, None)


annotate_sync = blocking(annotate)
