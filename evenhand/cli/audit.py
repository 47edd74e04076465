"""`evenhand audit` and its subcommands."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from evenhand.cli import common, listing
from evenhand.cli.common import CommandGroup
from evenhand.cli.options import LabelledReading, Logs, ModelsAtScale, flags, with_options
from evenhand.cli.publish import publish
from evenhand.core.errors import UsageError
from evenhand.runs.options import ColumnOptions
from evenhand.workflows.options import AskOptions

if TYPE_CHECKING:
    from evenhand.audit import Audit
    from evenhand.audit.replay import Replay
    from evenhand.transcript.integrity import Verification

app = typer.Typer(cls=CommandGroup, no_args_is_help=True, help="Read, search and check the record of a run.")

Column = Annotated[
    str | None, Option(metavar="NAME", help="A flag, a number or a category among any workflow's results.")
]
Folder = Annotated[Path, Argument(metavar="DIR", help="The run's folder.")]
Limit = Annotated[int, Option(metavar="N", min=0, max=10**9, help="At most this many. 0 means all.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


class Scope:
    """Which conversations to look among. The names are those of `Filters`."""

    outcome: str | None = Option(None, metavar="STATUS", help="done, failed, refused, waiting or open.")
    agent: str | None = Option(None, metavar="NAME", help="Only where this agent was asked.")
    stage: str | None = Option(None, metavar="NAME", help="Only this stage, such as compare.")
    run: str | None = Option(None, metavar="ID", help="Only this run, where the folder has several.")


class Selection(Scope):
    text: str | None = Option(None, "--text", metavar="PART", help="Only about a text that holds this.")
    disagreement: bool = Option(False, "--disagreement", help="Only where agents differed; the worst first.")


@app.command("list")
@with_options(Selection)
def list_(
    folder: Folder,
    limit: Limit = 50,
    as_json: Json = False,
    overruled: Annotated[
        bool, Option("--overruled", help="Only where the judge overruled a majority.")
    ] = False,
    check: Annotated[
        str | None, Option(metavar="NAME", help="The cases that one of `scan`'s checks found.")
    ] = None,
    **filters: Any,
) -> None:
    """List conversations."""
    if check is not None:
        with _opened(folder) as audit:
            cases = audit.cases(check, limit=limit + 1 if limit else None, overruled=overruled, **filters)
        first = cases[: limit or None]
        records = [asdict(case.entry) | asdict(case) for case in first]
        records = [{name: value for name, value in each.items() if name != "entry"} for each in records]
        _report(records if as_json else listing.cases(first), more=len(cases) > len(first))
        return
    with _opened(folder) as audit:
        entries = audit.list(limit=limit + 1 if limit else None, overruled=overruled, **filters)
    shown = entries[: limit or None]
    _report(
        [asdict(entry) for entry in shown] if as_json else listing.entries(shown),
        more=len(entries) > len(shown),
    )


@app.command()
def show(
    folder: Folder,
    conversation: Annotated[str, Argument(help="Its number, as `list` gives it, or its id.")],
    run: Annotated[str | None, Option(help="Show it as part of this run, if several runs share it.")] = None,
    raw: Annotated[bool, Option("--raw", help="Add the exact prompts and the raw replies.")] = False,
    as_json: Json = False,
) -> None:
    """Show one conversation as a dialogue."""
    from evenhand.audit.api import choose_run

    with _opened(folder) as audit:
        choose_run(audit.transcript.runs(), run)  # It refuses a misspelt one.
        dialogue = audit.show(conversation, run)
    _report(asdict(dialogue) if as_json else "\n".join(listing.dialogue(dialogue, raw=raw)))


@app.command()
@with_options(Scope)
def search(
    folder: Folder,
    query: Annotated[str, Argument(help='Words, which must all occur, or a "phrase in quotes".')],
    limit: Limit = 50,
    as_json: Json = False,
    **filters: Any,
) -> None:
    """Search texts, reasons, raw replies and errors."""
    with _opened(folder) as audit:
        hits = audit.search(query, limit=limit + 1 if limit else None, **filters)
    shown = hits[: limit or None]
    records = [asdict(hit.entry) | {"snippet": hit.snippet} for hit in shown]
    _report(records if as_json else listing.hits(shown), more=len(hits) > len(shown))


@app.command()
@with_options(
    Scope, flags(AskOptions, without=ColumnOptions.model_fields), LabelledReading, Logs, ModelsAtScale
)
def scan(
    folder: Folder,
    as_json: Json = False,
    ask: Annotated[
        str | None,
        Option(metavar="QUESTION", help="Have a model answer this, with yes or no, in place of the checks."),
    ] = None,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """Find agents that give way, misquote, copy, lean to a position, refuse a group or misuse tools."""
    if ask is not None:
        _ask(folder, ask, AskOptions(**options), as_json=as_json, dry_run=dry_run)
        return
    filters = {name: options.pop(name) for name in Scope.__annotations__}
    unused = [name for name in options if name != "progress"] + ["--dry-run"] * dry_run
    AskOptions(**options).refuse_unused(dict.fromkeys(unused, "without --ask"))
    with _opened(folder) as audit:
        found = audit.scan(**filters)
    _report(asdict(found) if as_json else str(found))


def _ask(folder: Path, question: str, options: AskOptions, *, as_json: bool, dry_run: bool) -> None:
    from evenhand.analysis.asking.api import Ask

    if dry_run and as_json:
        raise UsageError("--json has no effect with --dry-run; leave it out.")
    workflow = Ask(folder, question, options).checked()
    if dry_run:
        common.end_with(workflow.estimate())
    answers = workflow.run_sync()
    _report(answers.to_dict() if as_json else str(answers))
    common.finish(answers.complete)


@app.command()
def stats(folder: Folder, as_json: Json = False) -> None:
    """Calls, tokens, cost, latency, retries and failures, for each agent and model; referees' agreement."""
    with _opened(folder) as audit:
        lines, tallies, trust = audit.stats(), audit.catalog.tallies(), audit.trust()
    record = {
        "calls": [asdict(line) for line in lines],
        "conversations": [tally._asdict() for tally in tallies],
        "trust": trust and trust.model_dump(),
    }
    _report(record if as_json else listing.stats(lines, tallies, trust))


@app.command()
@with_options(Selection)
def export(
    folder: Folder,
    format: Annotated[
        Literal["jsonl", "csv", "openai"], Option(help="A line a conversation, turn or call.")
    ] = "jsonl",
    html: Annotated[bool, Option("--html", help="A self-contained report instead.")] = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="By default stdout, or DIR/report.html.")] = None,
    **filters: Any,
) -> None:
    """Write the conversations out, or a report to send to a colleague."""
    with _opened(folder) as audit:
        from evenhand.runs.outputs import writing_report

        if out:
            _check_target(out)
        if html:
            from evenhand.web import write_report

            common.say(f"Wrote {write_report(folder, out, **filters)}")
            return
        if out:
            with writing_report(out, audit.folder) as stream:
                audit.export(stream, format, **filters)
        else:
            audit.export(listing.Terminal() if sys.stdout.isatty() else sys.stdout, format, **filters)


@app.command()
def verify(
    folder: Folder,
    expect: Annotated[str | None, Option(metavar="DIGEST", help="The digest that it must have.")] = None,
    as_json: Json = False,
) -> None:
    """Check that no event was edited, removed or reordered. Exits with 1 if one was."""
    with _opened(folder) as audit:
        found = audit.verify(expect)
    _end_with(found, as_json)


@app.command()
def replay(
    folder: Folder,
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep the rebuilt files here.")] = None,
    as_json: Json = False,
) -> None:
    """Rebuild the outputs from the transcript alone, and compare. Exits with 1 if they differ."""
    with _opened(folder) as audit:
        found = audit.replay(out)
    _end_with(found, as_json)


@app.command()
def methods(folder: Folder, column: Column = None, as_json: Json = False) -> None:
    """Print a methods paragraph and an appendix in Markdown, with any analyses that were run."""
    with _opened(folder) as audit:
        markdown = audit.methods(column)
    _, paragraph, appendix = markdown.split("\n\n", 2)
    _report({"paragraph": paragraph, "appendix": appendix} if as_json else markdown)


app.command()(publish)


@contextmanager
def _opened(folder: Path) -> "Iterator[Audit]":
    with common.command():
        from evenhand.audit import Audit

        with Audit(folder) as audit:
            yield audit


def _check_target(out: Path) -> None:
    from evenhand.audit.replay import LAYOUTS

    if out.is_dir():
        raise UsageError(f"{out} is a folder; give --out the name of a file.")
    if ".sqlite" in out.name or (out.exists() and any(out.name in each.files for each in LAYOUTS.values())):
        raise UsageError(f"{out} would take the place of a run's own file; choose another name.")


def _end_with(found: "Verification | Replay", as_json: bool) -> None:
    _report(asdict(found) | {"ok": found.ok} if as_json else str(found))
    raise typer.Exit(0 if found.ok else common.MISMATCH)


def _report(found: Any, *, more: bool = False) -> None:
    common.say(found if isinstance(found, str) else json.dumps(found, indent=2))
    if more:
        typer.echo("There are more: --limit 0 shows them all.", err=True)
