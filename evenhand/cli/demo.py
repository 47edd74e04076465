"""`evenhand demo`, which prints each step's result as soon as it has it."""

import asyncio
from collections.abc import Coroutine, Sequence
from itertools import groupby
from pathlib import Path
from string import ascii_uppercase
from textwrap import fill
from typing import TYPE_CHECKING, Any, TypeVar

from evenhand.cli import common
from evenhand.cli.debias import show_rewrites
from evenhand.cli.options import flags, with_options
from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.text import excerpt
from evenhand.workflows.options import DebiasOptions

if TYPE_CHECKING:
    from evenhand.transcript.dialogue import Turn
    from evenhand.workflows.annotation.summary import Annotation
    from evenhand.workflows.debiasing import Debiasing
    from evenhand.workflows.demo import Demo, Needs

ResultT = TypeVar("ResultT", "Annotation", "Debiasing")
_ROUNDS = {"Lineup": "First votes", "Rebuttal": "After reading the reasons", "Hearing": "The ruling"}
_SHOWN = 3
_WIDTH = 110


@with_options(flags(DebiasOptions, "rewriting"))
def demo(out: common.Out = Path("runs/demo"), **options: Any) -> None:
    """Score, debate and rewrite packaged sentences with local models. Needs no key and no server.

    --rewriting refill does without the chat models, and so without the debate.
    """
    from evenhand.runs.workflow import run_folder
    from evenhand.workflows.demo import Demo

    steps = Demo(run_folder("demo", out), options["rewriting"])
    (first := steps.needs_to_score()).check("the demo's readers")
    later = _later_needs(steps, first)
    common.say("Three local models score 60 sentences for political bias. A model made the sentences up.")
    _announce_download("Scoring", first)
    annotation = _complete("Reading", steps.score())
    _show_scores(annotation)
    if isinstance(later, UsageError):
        raise RunStopped(f"The demo ends here, with its scores in {out}. {later}")

    _announce_download("Debating and rewriting" if steps.has_chat else "Rewriting", later)
    if steps.has_chat:
        annotation = _complete("Debating", steps.debate())
        _show_debate(steps.debate_turns(annotation.summary.run))
        common.say(f"Flagged after the debates: {_flag_counts(annotation)}.")
    debiasing = _complete("Rewriting", steps.rewrite(annotation))
    common.say("\nThe first three flagged sentences, rewritten as far as small, safe edits go:")
    show_rewrites(debiasing, len(debiasing.rows))
    common.say(f"\nTo follow any score back to its evidence: evenhand serve {out}")


def _later_needs(steps: "Demo", first: "Needs") -> "Needs | UsageError":
    """What the steps after scoring take, or why they cannot run. Scoring goes ahead either way."""
    try:
        (needs := steps.needs_to_go_on()).check("the rest of the demo", disk_taken=first.disk)
    except UsageError as error:
        common.say("This machine can run only the demo's first step.")
        return error
    return needs


def _announce_download(what: str, needs: "Needs") -> None:
    from evenhand.compute.download import in_bytes

    if needs.download:
        common.say(f"\n{what} will download {in_bytes(needs.download)}, once. Ctrl-C stops it.")


def _complete(description: str, step: Coroutine[Any, Any, ResultT]) -> ResultT:
    from evenhand.compute.progress import progress

    with progress(description):
        result = asyncio.run(step)
    if not result.complete:
        common.say(result)
        common.finish(complete=False)
    return result


def _show_scores(annotation: "Annotation") -> None:
    ranked = sorted(((row.bias_score or 0.0, row.text) for row in annotation.scores), reverse=True)
    lines = [f"  {score:+.2f}  {excerpt(text, 100)}" for score, text in ranked]
    common.say("\n".join(["", *lines[:_SHOWN], "    ...", *lines[-_SHOWN:]]))
    common.say(f"Flagged: {_flag_counts(annotation)}.")


def _flag_counts(annotation: "Annotation") -> str:
    from evenhand.corpus import read_table
    from evenhand.workflows.demo import SAMPLE

    pairs = list(zip(read_table(SAMPLE).column("written_as"), annotation.scores, strict=True))
    counts = []
    for kind in ("biased", "neutral"):
        flagged = [bool(row.is_biased) for written_as, row in pairs if written_as == kind]
        counts.append(f"{sum(flagged)} of the {len(flagged)} that were written to be {kind}")
    return ", and ".join(counts)


def _show_debate(turns: "Sequence[Turn]") -> None:
    if not turns:
        return
    common.say(
        "\nTwo chat models debated two sets of four sentences, and their votes count towards the scores."
    )
    common.say("One set is where the readers were least sure. This one was drawn at random, to check them:")
    for letter, text in zip(ascii_uppercase, turns[0].request["texts"], strict=False):
        common.say(f"  {letter}: {text}")
    first_given_by: dict[str, str] = {}
    for name, said in groupby(turns, key=lambda turn: _ROUNDS[turn.request_type]):
        common.say(name)
        for turn in said:
            reason = excerpt(turn.error or turn.reply["reason"], 600)
            author = first_given_by.get(reason)
            first_given_by.setdefault(reason, turn.agent)
            if author:
                reason = "(repeats itself)" if author == turn.agent else f"(repeats what {author} said)"
            common.say(fill(f"{turn.agent}: {reason}", _WIDTH, initial_indent="  ", subsequent_indent="    "))
