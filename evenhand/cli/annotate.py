"""`evenhand annotate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from evenhand.cli import common
from evenhand.cli.options import Logs, ModelsAtScale, Reading, flags, with_options
from evenhand.workflows.options import AnnotateOptions, DesignOptions

_Bias = Annotated[
    str | None,
    Option(metavar="KIND", help="political, gender, race, religion, or your own words. Or give a [task]."),
]


@with_options(flags(AnnotateOptions), Reading, Logs, ModelsAtScale)
def annotate(
    file: common.CorpusFile, bias: _Bias = None, dry_run: common.DryRun = False, **options: Any
) -> None:
    """Score every text in a file for bias. With no --model or --config, local models do the work."""
    from evenhand.workflows.annotation import annotate_sync, estimate

    if dry_run:
        common.end_with(estimate(file, bias, **options))
    annotation = annotate_sync(file, bias, **options)
    common.say(annotation)
    common.finish(annotation.complete)


@with_options(flags(DesignOptions), Reading)
def design(
    file: common.CorpusFile,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the tuples.")] = Path("tuples.csv"),
    texts: Annotated[bool, Option("--texts", help="Write the texts in place of their ids.")] = False,
    **options: Any,
) -> None:
    """Write random tuples for a survey tool. `annotate --tuples` then asks models the same ones."""
    from evenhand.workflows.annotation.designs import export_design

    common.say(f"Wrote {export_design(file, out, texts=texts, **options)}")
