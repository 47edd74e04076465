"""`evenhand augment`."""

from pathlib import Path
from typing import Annotated, Any, Literal, cast

from typer import Option

from evenhand.cli import common
from evenhand.cli.options import Files, Logs, ModelsAtScale, Running, with_options

Taxonomy = Annotated[Path | None, Option(metavar="FILE", help="TOML file of further categories.")]
Categories = Annotated[str | None, Option(metavar="A,B", help="Swap only these, such as gender,origin.")]
Kind = Annotated[Literal["local", "llm"] | None, Option(help="By default llm if a model is named.")]


class Augmenting:
    label_column: str | None = Option(None, metavar="NAME", help="Its words are never swapped.")
    protected_column: str | None = Option(None, metavar="NAME", help="A column that follows the swaps.")
    variants: int = Option(3, metavar="N", help="At most this many of each text.")
    taxonomy: Taxonomy = None
    across: str | None = Option(None, metavar="A,B", help="Rare categories, to swap into others' places.")
    extractor: Kind = None
    substituter: Kind = None
    guard_explainer: Path | None = Option(
        None, metavar="DIR", help="Drop variants that it judges differently."
    )
    guard_bias: str | None = Option(None, metavar="KIND", help="Or that the chat model rates differently.")
    seed: int = Option(0, metavar="N", help="Seeds the replacements.")


@with_options(Files, Augmenting, Running, Logs, ModelsAtScale)
def augment(
    file: common.CorpusFile, categories: Categories = None, dry_run: common.DryRun = False, **options: Any
) -> None:
    """Add variants of each text that differ only in who is mentioned."""
    from evenhand.workflows.augmentation.api import Augment, augment_sync

    options |= {"categories": listed(categories), "across": listed(options["across"])}
    if dry_run:
        common.end_with(Augment(file, cast(Any, options), options["seed"]).estimate())
    augmentation = augment_sync(file, **options)
    common.say(augmentation)
    common.finish(augmentation.complete)


def listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]
