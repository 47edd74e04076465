from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from evenhand.cli import common


def annotate(
    file: Annotated[Path, Argument(metavar="FILE", help="CSV, TSV, JSONL, or a .txt with one text a line.")],
    bias: Annotated[
        str, Option(metavar="KIND", help="political, gender, race, religion, or your own words.")
    ],
    out: common.Out = None,
    text_column: common.TextColumn = None,
    id_column: common.IdColumn = None,
    protocol: Annotated[
        str, Option(metavar="P", help="quorum, umad, or your own as module:function.")
    ] = "quorum",
    tuples_per_item: Annotated[float, Option(metavar="X", help="Tuples for each distinct text.")] = 2,
    tuple_size: Annotated[int, Option(metavar="N", help="Texts in a tuple.")] = 4,
    seed: Annotated[int, Option(metavar="N", help="Seeds the tuples and the order of their texts.")] = 0,
    config: common.Config = None,
    model: common.ModelName = None,
    base_url: common.BaseUrl = None,
    rpm: common.Rpm = None,
    concurrency: common.Concurrency = None,
    verbose: common.Verbose = False,
    log_json: common.JsonLogs = False,
) -> None:
    """Score every text in a file for bias. With no --model or --config, local models do the work."""
    with common.command(verbose=verbose, log_json=log_json):
        from evenhand.workflows.annotation import annotate_sync

        annotation = annotate_sync(
            file,
            bias,
            out=out,
            text_column=text_column,
            id_column=id_column,
            model=common.endpoint(model, base_url=base_url, rpm=rpm, concurrency=concurrency),
            config=config,
            protocol=protocol,
            tuples_per_item=tuples_per_item,
            tuple_size=tuple_size,
            seed=seed,
            progress=not log_json,
        )
    common.say(annotation)
    if not annotation.complete:
        raise typer.Exit(common.INCOMPLETE)
