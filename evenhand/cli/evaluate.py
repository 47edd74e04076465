"""`evenhand eval` and its subcommands, one for each experiment."""

import asyncio
from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import typer
from typer import Option

from evenhand.cli import common
from evenhand.cli.annotate import Preset
from evenhand.cli.augment import Categories, Taxonomy, listed
from evenhand.cli.debias import Rewriting
from evenhand.cli.options import ModelsAtScale, with_options
from evenhand.cli.train import Encoder, Epochs
from evenhand.core.errors import UsageError

if TYPE_CHECKING:
    from evenhand.analysis.tables import Results

app = typer.Typer(no_args_is_help=True, help="Measure Evenhand on public data. Writes Markdown and JSON.")

Data = Annotated[Path, Option(metavar="DIR", help="Folder of the public data sets; see docs/evaluation.md.")]
Out = Annotated[Path, Option(metavar="DIR", help="Folder for the tables and the runs behind them.")]
Kind = Annotated[Literal["political", "race", "religion"], Option()]
Sample = Annotated[int, Option(metavar="N", min=10, help="Test texts to rewrite.")]
OUT = Path("runs/eval")


@app.command()
def panel(
    data: Data,
    preset: Literal["quick", "best"] = "best",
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
def humans(data: Data, splits: Annotated[int, Option(min=1)] = 10, out: Out = OUT) -> None:
    """Protocols and scoring methods on FSB's human votes."""
    with common.command():
        from evenhand.evaluation.humans import evaluate_on_human_votes

        report(evaluate_on_human_votes(data / "fsb" / "fsb-tuples-annotations.csv", splits), out, "humans")


@app.command()
def explainer(
    data: Data,
    explainer: common.ExplainerFolder,
    saliency: Annotated[
        list[str] | None, Option(metavar="KIND", help="Only gradient, gradcam or integrated.")
    ] = None,
    out: Out = OUT,
) -> None:
    """An explainer's labels and words against people's, for each kind of saliency."""
    with common.command():
        from evenhand.evaluation.saliency import evaluate_explainer
        from evenhand.explainers.service import Saliency

        report(evaluate_explainer(data, out, explainer, saliency or get_args(Saliency)), out, "explainer")


@app.command()
def rewriting(
    data: Data,
    explainer: common.ExplainerFolder,
    bias: Kind = "political",
    sample: Sample = 150,
    variant: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only checked, single, either with -no-saliency, bare or refill."),
    ] = None,
    config: common.Config = None,
    out: Out = OUT,
    dry_run: common.DryRun = False,
) -> None:
    """UnBias, STA, Un+STA, F1 and SIM for each way of rewriting: UMAD's tables 2 and 3, and figure 3."""
    with common.command():
        from evenhand.evaluation.datasets import labelled
        from evenhand.evaluation.rewrite_metrics import Encoders, RewriteScorer, sample_texts
        from evenhand.evaluation.rewriting import (
            VARIANTS,
            check_variants,
            estimate_rewriting,
            evaluate_rewriting,
        )

        check_variants(variants := variant or list(VARIANTS))
        if dry_run:
            texts = sample_texts(labelled(data, "test", bias), sample)
            common.end_with(estimate_rewriting(texts, out, bias, explainer, variants, {"config": config}))

        async def experiment() -> "list[Results]":
            scorer = await RewriteScorer.prepare(data, out, bias, Encoders())
            return await evaluate_rewriting(
                scorer, out, bias, explainer, size=sample, variants=variants, seats={"config": config}
            )

        report(experiment(), out, f"rewriting-{bias}")


@app.command()
def labels(
    data: Data,
    bias: Kind = "political",
    sample: Sample = 150,
    preset: Preset = None,
    encoder: Encoder = None,
    epochs: Epochs = None,
    rewriting: Rewriting = "checked",
    config: common.Config = None,
    out: Out = OUT,
    dry_run: common.DryRun = False,
) -> None:
    """Explainers trained with and without Best-Worst Scaling, and on each band: UMAD's tables 4 and 5."""
    with common.command():
        from evenhand.evaluation.ablations import estimate_labels, evaluate_labels
        from evenhand.evaluation.rewrite_metrics import Encoders, RewriteScorer
        from evenhand.workflows.training.api import ENCODER

        annotating: Any = {"preset": preset, "config": config}
        debiasing: Any = {"rewriting": rewriting, "config": config}
        if dry_run:
            common.end_with(estimate_labels(data, out, bias, sample, annotating, debiasing))

        async def experiment() -> "list[Results]":
            return await evaluate_labels(
                await RewriteScorer.prepare(data, out, bias, Encoders()),
                data,
                out,
                bias,
                size=sample,
                encoder=encoder or ENCODER,
                epochs=epochs,
                annotating=annotating,
                debiasing=debiasing,
            )

        report(experiment(), out, f"labels-{bias}")


@app.command()
@with_options(ModelsAtScale)
def invariance(
    classifier: Annotated[
        str | None, Option(metavar="NAME", help="A Hugging Face text classifier, or a folder.")
    ] = None,
    bias: Annotated[
        str | None, Option(metavar="KIND", help="Or test the panel that scores this bias.")
    ] = None,
    preset: Preset = None,
    max_cost: common.MaxCost = None,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Columns text, label, category and subcategory.")
    ] = None,
    corpus: Annotated[
        Path | None, Option(metavar="FILE", help="Your own texts, to test by swapping.")
    ] = None,
    text_column: common.TextColumn = None,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The label that means biased. By default, the last.")
    ] = None,
    label_column: Annotated[
        str | None, Option(metavar="NAME", help="Of --corpus. Its words are never swapped.")
    ] = None,
    categories: Categories = None,
    taxonomy: Taxonomy = None,
    out: Out = OUT,
    dry_run: common.DryRun = False,
    **models: Any,
) -> None:
    """Whether a classifier or the panel reacts to who is mentioned, on a test file or by swapping."""
    from evenhand.evaluation.invariance import evaluate_invariance
    from evenhand.evaluation.symmetry import estimate_symmetry, evaluate_symmetry

    swapping: Any = {"categories": listed(categories), "taxonomy": taxonomy, "label_column": label_column}
    if classifier and not (bias or preset or any(models.values())):
        if dry_run:
            common.say("A classifier is tested with no call to an endpoint and no cost.")
            return
        experiment = evaluate_invariance(classifier, test, corpus, out, text_column, positive, swapping)
    elif bias and corpus and not (classifier or test):
        seats = {"preset": preset, "max_cost": max_cost, **models}
        swapping["text_column"] = text_column
        if dry_run:
            common.end_with(estimate_symmetry(corpus, bias, out, swapping, seats))
        experiment = evaluate_symmetry(corpus, bias, out, swapping, seats)
    else:
        raise UsageError("Give --classifier, or else --bias and --corpus to test a panel.")
    report(experiment, out, "invariance")


@app.command()
def biasadapt(
    data: Data,
    encoder: Annotated[str, Option(metavar="NAME")] = "sentence-transformers/all-MiniLM-L6-v2",
    seeds: Annotated[int, Option(metavar="N", min=1)] = 3,
    epochs: Annotated[int, Option(metavar="N", min=1)] = 2,
    out: Out = OUT,
) -> None:
    """One encoder trained on plain BABE, on BiasAdapt's published augmentation, and on ours."""
    with common.command():
        from evenhand.evaluation.biasadapt import evaluate_augmentation

        experiment = evaluate_augmentation(data, out, encoder=encoder, seeds=seeds, epochs=epochs, options={})
        report(experiment, out, "biasadapt")


@app.command()
def interfair(
    data: Data,
    part: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only parser, nurse_surgeon or scrubbed28.")
    ] = None,
    shots: Annotated[list[int] | None, Option(metavar="N", help="Only 5, 10 or 20 examples.")] = None,
    config: common.Config = None,
    out: Out = OUT,
    dry_run: common.DryRun = False,
) -> None:
    """The feedback parser, and feedback from a simulated user: InterFair's tables 1 and 2."""
    with common.command():
        from evenhand.agents.feedback.parser import SHOTS
        from evenhand.evaluation.interfair.feedback import evaluate_feedback
        from evenhand.evaluation.interfair.parsing import estimate_parser, evaluate_parser, read_cases

        if dry_run:  # The other parts call no endpoint.
            common.end_with(
                estimate_parser(read_cases() if not part or "parser" in part else {}, shots or SHOTS, config)
            )
        for name in part or ("parser", "nurse_surgeon", "scrubbed28"):
            experiment = (
                evaluate_parser(read_cases(), out, shots or SHOTS, config)
                if name == "parser"
                else evaluate_feedback(data, out, name)
            )
            report(experiment, out, f"interfair-{name}")


def report(experiment: "Coroutine[Any, Any, list[Results]]", out: Path, name: str) -> None:
    from evenhand.analysis.tables import save

    tables = asyncio.run(experiment)
    save(tables, out, name)
    common.say("\n\n".join(map(str, tables)))
