"""`evenhand demo`."""

from pathlib import Path

from evenhand.cli import common
from evenhand.cli.debias import Rewriting, show_rewrites
from evenhand.core.text import excerpt


def demo(out: common.Out = Path("runs/demo"), rewriting: Rewriting = "checked") -> None:
    """Score, explain and rewrite packaged sentences with local models. Needs no key and no server.

    The chat model that rewrites needs 12 GB of memory; --rewriting refill does without it.
    """
    with common.command():
        from evenhand.workflows.pipeline import demo_sync

        common.say("Scoring 60 sentences for political bias. A model wrote them, about made-up events.")
        pipeline = demo_sync(out=out, rewriting=rewriting)
    common.say(f"\n{pipeline}")
    scores = pipeline.annotation.scores
    ranked = sorted((row.bias_score, row.text) for row in scores if row.bias_score is not None)
    for title, rows in (("Most biased", ranked[:-6:-1]), ("Least biased", ranked[:5])):
        common.say(f"\n{title}")
        for score, text in rows:
            common.say(f"  {score:+.2f}  {excerpt(text, 100)}")
    if pipeline.debiasing:
        show_rewrites(pipeline.debiasing, len(pipeline.debiasing.rows))
    common.finish(pipeline.complete)
