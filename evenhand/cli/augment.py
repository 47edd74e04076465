from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from evenhand.cli import common

Taxonomy = Annotated[Path | None, Option(metavar="FILE", help="TOML file of further categories.")]
Categories = Annotated[str | None, Option(metavar="A,B", help="Swap only these, such as gender,origin.")]
Kind = Annotated[Literal["local", "llm"] | None, Option(help="By default llm if a model is named.")]


def augment(
    file: common.CorpusFile,
    label_column: Annotated[str | None, Option(metavar="NAME", help="Its words are never swapped.")] = None,
    out: common.Out = None,
    text_column: common.TextColumn = None,
    id_column: common.IdColumn = None,
    protected_column: Annotated[
        str | None, Option(metavar="NAME", help="A column that follows the swaps.")
    ] = None,
    variants: Annotated[int, Option(metavar="N", help="At most this many of each text.")] = 3,
    categories: Categories = None,
    taxonomy: Taxonomy = None,
    extractor: Kind = None,
    substituter: Kind = None,
    guard_explainer: Annotated[
        Path | None, Option(metavar="DIR", help="Drop variants that it judges differently.")
    ] = None,
    guard_bias: Annotated[
        str | None, Option(metavar="KIND", help="Or that the chat model rates differently.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds the replacements.")] = 0,
    config: common.Config = None,
    model: common.ModelName = None,
    base_url: common.BaseUrl = None,
    rpm: common.Rpm = None,
    tpm: common.Tpm = None,
    concurrency: common.Concurrency = None,
    max_cost: common.MaxCost = None,
    max_calls: common.MaxCalls = None,
    retry_refused: common.RetryRefused = False,
    verbose: common.Verbose = False,
    log_json: common.JsonLogs = False,
) -> None:
    """Add variants of each text that differ only in who is mentioned."""
    with common.command(verbose=verbose, log_json=log_json):
        from evenhand.workflows.augmentation import augment_sync

        augmentation = augment_sync(
            file,
            out=out,
            text_column=text_column,
            id_column=id_column,
            label_column=label_column,
            protected_column=protected_column,
            variants=variants,
            categories=listed(categories),
            taxonomy=taxonomy,
            extractor=extractor,
            substituter=substituter,
            guard_explainer=guard_explainer,
            guard_bias=guard_bias,
            seed=seed,
            model=common.endpoint(model, base_url=base_url, rpm=rpm, tpm=tpm, concurrency=concurrency),
            config=config,
            max_cost=max_cost,
            max_calls=max_calls,
            retry_refused=retry_refused,
            progress=not log_json,
        )
    common.say(augmentation)
    common.finish(augmentation.complete)


def listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]
