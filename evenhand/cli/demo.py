from pathlib import Path

import typer

from evenhand.cli import common
from evenhand.core.text import excerpt


def demo(out: common.Out = Path("runs/demo")) -> None:
    """Score 60 packaged sentences with small local models. Needs no key and no server."""
    with common.command():
        from evenhand.workflows.demonstration import demo_sync

        common.say("Scoring 60 sentences for political bias. A model wrote them, about made-up events.")
        annotation = demo_sync(out=out)
    ranked = sorted((row.bias_score, row.text) for row in annotation.scores if row.bias_score is not None)
    for title, rows in (("Most biased", ranked[:-6:-1]), ("Least biased", ranked[:5])):
        common.say(f"\n{title}")
        for score, text in rows:
            common.say(f"  {score:+.2f}  {excerpt(text, 100)}")
    common.say(f"\n{annotation}")
    if not annotation.complete:
        raise typer.Exit(common.INCOMPLETE)
