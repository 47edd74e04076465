"""`evenhand fair` and its subcommands."""

import asyncio
import json
from pathlib import Path
from typing import Annotated, Any, Literal, cast

import typer
from typer import Argument, Option

from evenhand.cli import common
from evenhand.cli.groups import CommandGroup
from evenhand.cli.options import Budget, Columns, Models, Reading, with_options

app = typer.Typer(
    cls=CommandGroup,
    no_args_is_help=True,
    help="A classifier whose reasons you can correct in plain language.",
)
rules = typer.Typer(
    cls=CommandGroup, no_args_is_help=True, help="Corrections that `fair predict` applies to every text."
)
app.add_typer(rules, name="rules")

Own = Annotated[
    Path, Option("--out", metavar="DIR", help="Your folder, for rules, results and the transcript.")
]
Rationales = Annotated[Literal["lstm", "llm"], Option(help="Who picks the words.")]
Shots = Annotated[int, Option(metavar="N", help="Examples shown to the parser: 5, 10 or 20.")]
CLASSIFIER, OWN = Path("runs/classifier"), Path("runs/fair")


class Fitting:
    label_column: str = Option(..., metavar="NAME", help="What to predict.")
    protected_column: str = Option(..., metavar="NAME", help="What the prediction should not rest on.")
    text_column: common.TextColumn = None
    baseline: Literal["full", "rerank", "adversarial"] | None = Option(
        None, help="Train one of the paper's baselines."
    )
    balanced: bool | None = Option(
        None, help="Even out the groups within each label. On, except for baselines."
    )
    keep: float = Option(0.3, metavar="X", help="The share of words that the predictor sees.")
    penalty: float = Option(0.1, metavar="X", help="On selecting a revealing word.")
    epochs: int | None = Option(None, metavar="N", help="By default 5, or more for a small file.")
    seed: int = Option(0, metavar="N")


class Correcting:
    classifier: Path = Option(CLASSIFIER, metavar="DIR", help="What `evenhand fair train` wrote.")
    out: Own = OWN
    update: Literal["heuristic", "gradient"] = Option(
        "heuristic", help="How a correction reaches the rationale."
    )
    alpha: float = Option(0.2, metavar="X", help="The share of its old bias score that a marked word keeps.")
    constrained: bool = Option(False, "--constrained", help="Corrections may not change the prediction.")
    rationales: Rationales = "lstm"


class Predicting(Correcting):
    label_column: str | None = Option(None, metavar="NAME", help="By default, as in training.")
    protected_column: str | None = Option(None, metavar="NAME", help="Likewise.")
    rules: Path | None = Option(None, metavar="DIR", help="Apply this folder's rules, not those in --out.")
    format: common.Format = "csv"


@app.command()
@with_options(Fitting, Reading)
def train(
    file: common.CorpusFile,
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the classifier.")] = CLASSIFIER,
    embeddings: Annotated[
        str | None, Option(metavar="NAME", help="Encoder to take word vectors from.")
    ] = None,
    **options: Any,
) -> None:
    """Train a classifier that predicts from a few words, chosen not to reveal the protected attribute."""
    from evenhand.workflows.fairness.training import EMBEDDINGS, train_fair_sync

    design = train_fair_sync(file, out=out, embeddings=embeddings or EMBEDDINGS, **options)
    common.say(f"{design}\nWrote {out}")


@app.command()
@with_options(Predicting, Columns, Budget, Models)
def predict(file: common.CorpusFile, dry_run: common.DryRun = False, **options: Any) -> None:
    """Predict a whole file, with your rules."""
    from evenhand.workflows.fairness.predicting import Predict, predict_fair_sync

    if dry_run:
        common.end_with(Predict(file, options.pop("classifier"), cast(Any, options)).estimate())
    predictions = predict_fair_sync(file, **options)
    common.say(predictions)
    common.finish(predictions.complete)


@app.command()
@with_options(Correcting, Models)
def chat(
    text: Annotated[str | None, Option(help="The text to begin with. By default, the last one open.")] = None,
    shots: Shots = 20,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """See why a text got its label, and say which words should not count."""
    from evenhand.cli.terminal import converse
    from evenhand.workflows.fairness import FairChat

    if dry_run:
        common.end_with(FairChat(shots=shots, **options).estimate(text))
    with asyncio.Runner() as runner:
        converse(runner, FairChat(shots=shots, **options), text)


@app.command()
@with_options(Models)
def parse(
    text: Annotated[str, Option()],
    feedback: Annotated[str, Option(help="Such as 'her name says nothing about her job'.")],
    attribute: Annotated[str, Option(help="Such as gender.")],
    shots: Shots = 20,
    out: Annotated[Path | None, Option(metavar="DIR", help="Record the exchange here.")] = None,
    dry_run: common.DryRun = False,
    **models: Any,
) -> None:
    """Print High, Low or NA for each word as JSON, with a question if the feedback cannot be placed."""
    from evenhand.agents.feedback.parser import Feedback
    from evenhand.workflows.fairness.parsing import estimate_parsing, parse_feedback_sync

    if dry_run:
        request = Feedback(text=text, attribute=attribute, feedback=feedback)
        common.end_with(estimate_parsing([request], cast(Any, models | {"shots": shots})))
    parsed = parse_feedback_sync(text, feedback, attribute, out=out, shots=shots, **models)
    typer.echo(json.dumps(parsed.model_dump()))


@rules.command("list")
def list_rules(out: Own = OWN) -> None:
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
    out: Own = OWN,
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
def delete_rules(ids: Annotated[list[int], Argument(metavar="ID...")], out: Own = OWN) -> None:
    """Delete rules."""
    with common.command():
        from evenhand.workflows.fairness import RuleBook

        RuleBook(out).delete(*ids)
