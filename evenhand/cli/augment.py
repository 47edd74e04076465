from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from evenhand.cli import common
from evenhand.cli.models import with_models_at_scale

Taxonomy = Annotated[Path | None, Option(metavar="FILE", help="TOML file of further categories.")]
Categories = Annotated[str | None, Option(metavar="A,B", help="Swap only these, such as gender,origin.")]
Kind = Annotated[Literal["local", "llm"] | None, Option(help="By default llm if a model is named.")]


@with_models_at_scale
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
    max_cost: common.MaxCost = None,
    max_calls: common.MaxCalls = None,
    retry_refused: common.RetryRefused = False,
    format: common.Format = "csv",
    verbose: common.Verbose = False,
    log_json: common.JsonLogs = False,
    **models: Any,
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
            max_cost=max_cost,
            max_calls=max_calls,
            retry_refused=retry_refused,
            format=format,
            progress=not log_json,
            **models,
        )
    common.say(augmentation)
    common.finish(augmentation.complete)


def listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]
