"""The `evenhand eval` commands for swaps and feedback."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from evenhand.cli import common
from evenhand.cli.evaluate.shared import OUT, Data, Out, report
from evenhand.cli.options import LabelledReading, ModelsAtScale, flags, with_options
from evenhand.core.errors import UsageError
from evenhand.workflows.options import AnnotateOptions, AugmentOptions, ParserOptions

app = typer.Typer()


@app.command()
@with_options(
    flags(AnnotateOptions, "preset", "max_cost", "pay_again"),
    flags(AugmentOptions, "as_is", "text_column", "categories", "taxonomy"),
    LabelledReading,
    ModelsAtScale,
)
def invariance(
    classifier: Annotated[
        str | None, Option(metavar="NAME", help="A Hugging Face text classifier, or a folder.")
    ] = None,
    bias: Annotated[
        str | None, Option(metavar="KIND", help="Or test the panel that scores this bias.")
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="Columns text, label, category and subcategory.")
    ] = None,
    corpus: Annotated[
        Path | None, Option(metavar="FILE", help="Your own texts, to test by swapping.")
    ] = None,
    positive: Annotated[
        str | None,
        Option(metavar="LABEL", help="The label that means biased. By default, told from its name."),
    ] = None,
    label_column: Annotated[
        str | None, Option(metavar="NAME", help="Of --corpus. Its words are never swapped.")
    ] = None,
    out: Out = OUT,
    dry_run: common.DryRun = False,
    **seats: Any,
) -> None:
    """Whether a classifier or the panel reacts to who is mentioned, on a test file or by swapping."""
    from evenhand.evaluation.invariance import evaluate_invariance
    from evenhand.evaluation.symmetry import estimate_symmetry, evaluate_symmetry

    text_column = seats.pop("text_column")
    swapping = {name: seats.pop(name) for name in ("as_is", "categories", "taxonomy")}
    swapping["label_column"] = label_column
    if classifier and not bias:
        AnnotateOptions(**seats).refuse_unused(dict.fromkeys(seats, "on a --classifier"))
        if dry_run:
            common.say("A classifier is tested with no call to an endpoint and no cost.")
            return
        experiment = evaluate_invariance(classifier, test, corpus, out, text_column, positive, swapping)
    elif bias and corpus and not (classifier or test):
        swapping["text_column"], seats["as_is"] = text_column, swapping["as_is"]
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
    part: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only plain, repeated, published or ours.")
    ] = None,
    out: Out = OUT,
) -> None:
    """One encoder trained on BABE: plain, repeated, with BiasAdapt's published variants, and with ours."""
    with common.command():
        from evenhand.evaluation.biasadapt import PARTS, evaluate_augmentation

        experiment = evaluate_augmentation(
            data, out, encoder=encoder, seeds=seeds, epochs=epochs, options={}, parts=part or PARTS
        )
        report(experiment, out, "biasadapt")


@app.command()
@with_options(flags(ParserOptions, "pay_again"))
def interfair(
    data: Data,
    part: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only parser, nurse_surgeon or scrubbed28.")
    ] = None,
    shots: Annotated[
        list[int] | None, Option(metavar="N", help="A chat model with 5, 10 or 20 examples.")
    ] = None,
    config: common.Config = None,
    out: Out = OUT,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """The feedback parser, and feedback from a simulated user: InterFair's tables 1 and 2."""
    from evenhand.agents.feedback.parser import SHOTS
    from evenhand.evaluation.interfair.feedback import evaluate_feedback
    from evenhand.evaluation.interfair.parsing import estimate_parser, evaluate_parser, read_cases

    counts: list[int | None] = list(shots or SHOTS) if shots or config else [None]
    if dry_run:  # The other parts call no endpoint.
        common.end_with(estimate_parser(read_cases() if not part or "parser" in part else {}, counts, config))
    for name in part or ("parser", "nurse_surgeon", "scrubbed28"):
        experiment = (
            evaluate_parser(read_cases(), out, counts, config, **options)
            if name == "parser"
            else evaluate_feedback(data, out, name)
        )
        report(experiment, out, f"interfair-{name}")
