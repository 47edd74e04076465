"""`evenhand run`, and `evenhand demo`, which takes the same steps on a packaged sample."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

from evenhand.cli import common
from evenhand.cli.debias import show_rewrites
from evenhand.cli.options import Logs, ModelsAtScale, Reading, flags, with_options
from evenhand.core.text import excerpt
from evenhand.runs.options import RunOptions
from evenhand.workflows.options import DebiasOptions, PipelineOptions

if TYPE_CHECKING:
    from evenhand.transcript.dialogue import Turn

_RUN_FLAGS = flags(
    PipelineOptions,
    *RunOptions.model_fields,
    "protocol",
    "tuples_per_item",
    "examples",
    "expected_share",
    "preset",
    "codebook",
    "language",
    "encoder",
    "rewriting",
    "seed",
)
_STEPS = {"Lineup": "First votes", "Rebuttal": "After reading each other's reasons", "Hearing": "The ruling"}


@with_options(_RUN_FLAGS, Reading, Logs, ModelsAtScale)
def run(
    file: common.CorpusFile,
    bias: common.Bias,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """Annotate a file, train an explainer on the scores, and debias the file."""
    from evenhand.workflows.pipeline import estimate_run, run_sync

    if dry_run:
        common.end_with(estimate_run(file, bias, PipelineOptions(**options)))
    pipeline = run_sync(file, bias, **options)
    common.say(pipeline)
    if pipeline.debiasing:
        show_rewrites(pipeline.debiasing, 3)
    common.finish(pipeline.complete)


@with_options(flags(DebiasOptions, "rewriting"))
def demo(out: common.Out = Path("runs/demo"), **options: Any) -> None:
    """Debate, score, explain and rewrite packaged sentences with local models. Needs no key and no server.

    --rewriting refill does without the chat models, and so without the debate.
    """
    from evenhand.workflows.demo import demo_sync

    rewriting = options["rewriting"]
    common.say("Scoring 60 sentences for political bias. A model wrote them, about made-up events.")
    common.say(f"The first run downloads about {2 if rewriting == 'refill' else 14} GB of models.")
    pipeline = demo_sync(out=out, rewriting=rewriting)
    common.say(f"\n{pipeline}")
    if pipeline.debate:
        _show_debate(pipeline.debate)
    scores = pipeline.annotation.scores
    ranked = sorted((row.bias_score, row.text) for row in scores if row.bias_score is not None)
    for title, rows in (("Most biased", ranked[:-6:-1]), ("Least biased", ranked[:5])):
        common.say(f"\n{title}")
        for score, text in rows:
            common.say(f"  {score:+.2f}  {excerpt(text, 100)}")
    if pipeline.debiasing:
        show_rewrites(pipeline.debiasing, len(pipeline.debiasing.rows))
    common.say(f"\nTo read every conversation: evenhand serve {out}")
    common.finish(pipeline.complete)


def _show_debate(turns: "Sequence[Turn]") -> None:
    common.say("\nThe readers left the order of these texts open, so the chat models debated it.")
    common.say("Which is the most biased, and which the least? Their last votes count towards the scores.")
    for letter, text in zip(ascii_uppercase, turns[0].request["texts"], strict=False):
        common.say(f"  {letter}: {text}")
    for step, said in groupby(turns, key=lambda turn: _STEPS[turn.request_type]):
        common.say(f"\n{step}")
        for turn in said:
            common.say(f"  {turn.agent}: {excerpt(turn.error or turn.reply['reason'], 600)}")
