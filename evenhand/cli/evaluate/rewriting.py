"""The `evenhand eval` commands for explaining and rewriting."""

from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer
from typer import Option

from evenhand.cli import common
from evenhand.cli.evaluate.shared import OUT, Data, Kind, Out, Sample, report
from evenhand.cli.options import flags, with_options
from evenhand.workflows.options import AnnotateOptions, DebiasOptions, TrainOptions

if TYPE_CHECKING:
    from evenhand.analysis.tables import Results

app = typer.Typer()


@app.command()
@with_options(flags(DebiasOptions, "explainer"))
def explainer(
    data: Data,
    saliency: Annotated[
        list[str] | None, Option(metavar="KIND", help="Only gradient, gradcam or integrated.")
    ] = None,
    faithfulness: Annotated[
        bool, Option(help="Also read each text without its top words, and those words alone.")
    ] = True,
    out: Out = OUT,
    **options: Any,
) -> None:
    """An explainer's labels and words against people's, for each kind of saliency."""
    from evenhand.evaluation.saliency import evaluate_explainer
    from evenhand.explainers.service import Saliency

    methods = saliency or get_args(Saliency)
    report(
        evaluate_explainer(data, out, options["explainer"], methods, faithfulness=faithfulness),
        out,
        "explainer",
    )


@app.command()
@with_options(flags(DebiasOptions, "explainer", "pay_again"))
def rewriting(
    data: Data,
    bias: Kind = "political",
    sample: Sample = 150,
    variant: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only checked, single, either with -no-saliency, bare or refill."),
    ] = None,
    config: common.Config = None,
    out: Out = OUT,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """UnBias, STA, Un+STA, F1 and SIM for each way of rewriting: UMAD's tables 2 and 3, and figure 3."""
    from evenhand.evaluation.datasets import labelled, marked_words
    from evenhand.evaluation.rewrite_metrics import Encoders, RewriteScorer, sample_texts
    from evenhand.evaluation.rewriting import (
        VARIANTS,
        check_variants,
        estimate_rewriting,
        evaluate_rewriting,
    )

    variants = variant or list(VARIANTS)
    check_variants(variants)
    explainer = options.pop("explainer")
    seats = DebiasOptions(config=config, **options)
    if dry_run:
        texts = sample_texts(labelled(data, "test", bias), sample)
        common.end_with(estimate_rewriting(texts, out, bias, explainer, variants, seats))

    async def experiment() -> "list[Results]":
        scorer = await RewriteScorer.prepare(data, out, bias, Encoders())
        marked = marked_words(data, bias)
        return await evaluate_rewriting(
            scorer,
            out,
            bias,
            explainer,
            size=sample,
            marked=marked,
            variants=variants,
            seats=seats,
        )

    report(experiment(), out, f"rewriting-{bias}")


@app.command()
@with_options(flags(DebiasOptions, "explainer", "pay_again"))
def editors(
    data: Data,
    sample: Sample = 150,
    config: common.Config = None,
    out: Out = OUT,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """Rewrites of Wikipedia sentences, beside the changes that its editors made."""
    from evenhand.evaluation.datasets import wnc_words
    from evenhand.evaluation.rewrite_metrics import sample_texts
    from evenhand.evaluation.rewriting import estimate_rewriting, evaluate_on_wikipedia

    explainer = options.pop("explainer")
    seats = DebiasOptions(config=config, **options)
    if dry_run:
        texts = sample_texts(wnc_words(data), sample)
        common.end_with(estimate_rewriting(texts, out / "wnc", "political", explainer, ["checked"], seats))
    report(evaluate_on_wikipedia(data, out, explainer, sample, seats), out, "editors")


@app.command()
def checker(out: Out = OUT) -> None:
    """The checker's precision and recall on rewrites that invent or lose a fact."""
    with common.command():
        from evenhand.agents.rewriting.checker import Checker
        from evenhand.evaluation.rewriting import evaluate_checker

        report(evaluate_checker(Checker(), out), out, "checker")


@app.command()
@with_options(
    flags(AnnotateOptions, "preset", "pay_again"),
    flags(TrainOptions, "encoder", "epochs"),
    flags(DebiasOptions, "rewriting"),
)
def labels(
    data: Data,
    bias: Kind = "political",
    sample: Sample = 150,
    train_on: Annotated[
        int | None, Option(metavar="N", min=1, help="Training texts. By default, all.")
    ] = None,
    config: common.Config = None,
    out: Out = OUT,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """Explainers trained with and without Best-Worst Scaling, and on each band: UMAD's tables 4 and 5."""
    from evenhand.evaluation.ablations import estimate_labels, evaluate_labels
    from evenhand.evaluation.rewrite_metrics import Encoders, RewriteScorer

    shared = {"config": config, "pay_again": options["pay_again"]}
    annotating = AnnotateOptions(preset=options["preset"], **shared)
    debiasing = DebiasOptions(rewriting=options["rewriting"], **shared)
    if dry_run:
        common.end_with(estimate_labels(data, out, bias, sample, annotating, debiasing, train_on))

    async def experiment() -> "list[Results]":
        return await evaluate_labels(
            await RewriteScorer.prepare(data, out, bias, Encoders()),
            data,
            out,
            bias,
            size=sample,
            encoder=options["encoder"],
            epochs=options["epochs"],
            annotating=annotating,
            debiasing=debiasing,
            train_on=train_on,
        )

    report(experiment(), out, f"labels-{bias}")
