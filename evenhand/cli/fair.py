"""`evenhand fair` and its subcommands."""

import asyncio
import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from evenhand.cli import common
from evenhand.cli.common import CommandGroup
from evenhand.cli.options import Models, Reading, flags, with_options
from evenhand.workflows.options import (
    FAIR_FOLDER,
    ChatOptions,
    ParserOptions,
    PredictOptions,
    TrainFairOptions,
)

app = typer.Typer(
    cls=CommandGroup,
    no_args_is_help=True,
    help="A classifier whose reasons you can correct in plain language.",
)
rules = typer.Typer(
    cls=CommandGroup, no_args_is_help=True, help="Corrections that `fair predict` applies to every text."
)
app.add_typer(rules, name="rules")

_Own = Annotated[Path, Option("--out", metavar="DIR", help=ChatOptions.model_fields["out"].description)]
_Classifier = Annotated[Path, Option(metavar="DIR", help="What `evenhand fair train` wrote.")]
_CLASSIFIER = Path("runs/classifier")


@app.command()
@with_options(flags(TrainFairOptions), Reading)
def train(
    file: common.CorpusFile,
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the classifier.")] = _CLASSIFIER,
    **options: Any,
) -> None:
    """Train a classifier that predicts from a few words, chosen not to reveal the protected attribute."""
    from evenhand.workflows.fairness.training import train_fair_sync

    design = train_fair_sync(file, out=out, **options)
    common.say(f"{design}\nWrote {out}")


@app.command()
@with_options(flags(PredictOptions, without=["shots"]), Reading, Models)
def predict(
    file: common.CorpusFile,
    classifier: _Classifier = _CLASSIFIER,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """Predict a whole file, with your rules."""
    from evenhand.workflows.fairness.predicting import Predict, predict_fair_sync

    if dry_run:
        common.end_with(Predict(file, classifier, PredictOptions(**options)).checked().estimate())
    predictions = predict_fair_sync(file, classifier, **options)
    common.say(predictions)
    common.finish(predictions.complete)


@app.command()
@with_options(flags(ChatOptions), Models)
def chat(
    text: Annotated[str | None, Option(help="The text to begin with. By default, the last one open.")] = None,
    classifier: _Classifier = _CLASSIFIER,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """See why a text got its label, and say which words should not count."""
    from evenhand.cli.terminal import converse
    from evenhand.workflows.fairness import FairChat

    if dry_run:
        common.end_with(FairChat(classifier, **options).estimate(text))
    with asyncio.Runner() as runner:
        converse(runner, FairChat(classifier, **options), text)


@app.command()
@with_options(flags(ParserOptions), Models)
def parse(
    text: Annotated[str, Option()],
    feedback: Annotated[str, Option(help="Such as 'her name says nothing about her job'.")],
    attribute: Annotated[str, Option(help="Such as gender.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Record the exchange here.")] = None,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """Print High, Low or NA for each word as JSON, with a question if the feedback cannot be placed."""
    from evenhand.agents.feedback.parser import Feedback
    from evenhand.workflows.fairness.parsing import estimate_parsing, parse_feedback_sync

    if dry_run:
        request = Feedback(text=text, attribute=attribute, feedback=feedback)
        common.end_with(estimate_parsing([request], ParserOptions(**options)))
    parsed = parse_feedback_sync(text, feedback, attribute, out=out, **options)
    typer.echo(json.dumps(parsed.model_dump()))


@rules.command("list")
def list_rules(out: _Own = FAIR_FOLDER) -> None:
    """Show the rules."""
    with common.command():
        from evenhand.workflows.fairness import RuleBook

        common.say(
            "\n".join(f"{rule.id}  {rule}" for rule in RuleBook(out)) or f"There are no rules in {out}."
        )


@rules.command("add")
def add_rules(
    targets: Annotated[
        list[str],
        Argument(help="Words or phrases, or '<name>', '<first name>', '<surname>', '<pronouns>', '<title>'."),
    ],
    allow: Annotated[
        bool, Option("--allow", help="They reveal nothing. Otherwise they are ignored.")
    ] = False,
    out: _Own = FAIR_FOLDER,
) -> None:
    """Add rules."""
    with common.command():
        from evenhand.agents.feedback.marker import Instruction
        from evenhand.workflows.fairness import RuleBook

        added = RuleBook(out).add(
            Instruction(target=each, mark="Low" if allow else "High") for each in targets
        )
    common.say("\n".join(f"{rule.id}  {rule}" for rule in added))


@rules.command("delete")
def delete_rules(ids: Annotated[list[int], Argument(metavar="ID...")], out: _Own = FAIR_FOLDER) -> None:
    """Delete rules."""
    with common.command():
        from evenhand.workflows.fairness import RuleBook

        RuleBook(out).delete(*ids)
