import asyncio
import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from evenhand.cli import common
from evenhand.cli.models import with_models

app = typer.Typer(no_args_is_help=True, help="A classifier whose reasons you can correct in plain language.")
rules = typer.Typer(no_args_is_help=True, help="Corrections that `fair predict` applies to every text.")
app.add_typer(rules, name="rules")

Classifier = Annotated[Path, Option(metavar="DIR", help="What `evenhand fair train` wrote.")]
Own = Annotated[
    Path, Option("--out", metavar="DIR", help="Your folder, for rules, results and the transcript.")
]
Update = Annotated[Literal["heuristic", "gradient"], Option(help="How a correction reaches the rationale.")]
Alpha = Annotated[
    float, Option(metavar="X", help="The share of its old bias score that a marked word keeps.")
]
Constrained = Annotated[bool, Option("--constrained", help="Corrections may not change the prediction.")]
Rationales = Annotated[Literal["lstm", "llm"], Option(help="Who picks the words.")]
Shots = Annotated[int, Option(metavar="N", help="Examples shown to the parser: 5, 10 or 20.")]
CLASSIFIER, OWN = Path("runs/classifier"), Path("runs/fair")


@app.command()
def train(
    file: common.CorpusFile,
    label_column: Annotated[str, Option(metavar="NAME", help="What to predict.")],
    protected_column: Annotated[str, Option(metavar="NAME", help="What the prediction should not rest on.")],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the classifier.")] = CLASSIFIER,
    text_column: common.TextColumn = None,
    baseline: Annotated[
        Literal["full", "rerank", "adversarial"] | None, Option(help="Train one of the paper's baselines.")
    ] = None,
    balanced: Annotated[
        bool | None, Option(help="Even out the groups within each label. On, except for baselines.")
    ] = None,
    keep: Annotated[float, Option(metavar="X", help="The share of words that the predictor sees.")] = 0.3,
    penalty: Annotated[float, Option(metavar="X", help="On selecting a revealing word.")] = 0.1,
    embeddings: Annotated[
        str | None, Option(metavar="NAME", help="Encoder to take word vectors from.")
    ] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="By default 5, or more for a small file.")] = None,
    seed: Annotated[int, Option(metavar="N")] = 0,
) -> None:
    """Train a classifier that predicts from a few words, chosen not to reveal the protected attribute."""
    with common.command():
        from evenhand.workflows.fairness.training import EMBEDDINGS, train_fair_sync

        design = train_fair_sync(
            file,
            label_column=label_column,
            protected_column=protected_column,
            out=out,
            text_column=text_column,
            baseline=baseline,
            balanced=balanced,
            keep=keep,
            penalty=penalty,
            embeddings=embeddings or EMBEDDINGS,
            epochs=epochs,
            seed=seed,
        )
    common.say(f"{design}\nWrote {out}")


@app.command()
@with_models
def predict(
    file: common.CorpusFile,
    classifier: Classifier = CLASSIFIER,
    out: Own = OWN,
    text_column: common.TextColumn = None,
    id_column: common.IdColumn = None,
    label_column: Annotated[str | None, Option(metavar="NAME", help="By default, as in training.")] = None,
    protected_column: Annotated[str | None, Option(metavar="NAME", help="Likewise.")] = None,
    update: Update = "heuristic",
    alpha: Alpha = 0.2,
    constrained: Constrained = False,
    rationales: Rationales = "lstm",
    max_cost: common.MaxCost = None,
    max_calls: common.MaxCalls = None,
    format: common.Format = "csv",
    **models: Any,
) -> None:
    """Predict a whole file, with your rules."""
    with common.command():
        from evenhand.workflows.fairness import predict_fair_sync

        predictions = predict_fair_sync(
            file,
            classifier,
            out=out,
            text_column=text_column,
            id_column=id_column,
            label_column=label_column,
            protected_column=protected_column,
            update=update,
            alpha=alpha,
            constrained=constrained,
            rationales=rationales,
            max_cost=max_cost,
            max_calls=max_calls,
            format=format,
            **models,
        )
    common.say(predictions)
    common.finish(predictions.complete)


@app.command()
@with_models
def chat(
    classifier: Classifier = CLASSIFIER,
    text: Annotated[str | None, Option(help="The text to begin with. By default, the last one open.")] = None,
    out: Own = OWN,
    update: Update = "heuristic",
    alpha: Alpha = 0.2,
    constrained: Constrained = False,
    rationales: Rationales = "lstm",
    shots: Shots = 20,
    **models: Any,
) -> None:
    """See why a text got its label, and say which words should not count."""
    with common.command():
        from evenhand.cli.terminal import converse
        from evenhand.workflows.fairness import FairChat

        session = FairChat(
            classifier,
            out=out,
            update=update,
            alpha=alpha,
            constrained=constrained,
            rationales=rationales,
            shots=shots,
            **models,
        )
        with asyncio.Runner() as runner:
            converse(runner, session, text)


@app.command()
@with_models
def parse(
    text: Annotated[str, Option()],
    feedback: Annotated[str, Option(help="Such as 'her name says nothing about her job'.")],
    attribute: Annotated[str, Option(help="Such as gender.")],
    shots: Shots = 20,
    out: Annotated[Path | None, Option(metavar="DIR", help="Record the exchange here.")] = None,
    **models: Any,
) -> None:
    """Print High, Low or NA for each word as JSON, with a question if the feedback cannot be placed."""
    with common.command():
        from evenhand.workflows.fairness import parse_feedback_sync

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
