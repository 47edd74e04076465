"""`evenhand debias`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from evenhand.cli import common
from evenhand.cli.options import Logs, ModelsAtScale, Reading, flags, with_options
from evenhand.core.text import printable
from evenhand.workflows.options import DebiasOptions

if TYPE_CHECKING:
    from evenhand.workflows.debiasing import Debiasing

_MARKS = {"": ("{}", ""), "del": ("[-{}-]", "red strike"), "ins": ("{{+{}+}}", "green")}
"""How `git diff --word-diff` shows a change, which reads without colour too."""
_LONGEST_KEPT = 240


@with_options(flags(DebiasOptions), Reading, Logs, ModelsAtScale)
def debias(
    bias: common.Bias,
    file: common.OptionalFile = None,
    text: common.OneText = None,
    show: Annotated[int, Option(metavar="N", min=0, help="Print this many rewrites.")] = 3,
    dry_run: common.DryRun = False,
    **options: Any,
) -> None:
    """Rewrite the biased sentences in a file. With no --model or --config, a local chat model writes."""
    from evenhand.workflows.debiasing import Debias, debias_sync

    source = common.file_or_text(file, text)
    if dry_run:
        common.end_with(Debias(source, bias, DebiasOptions(**options)).checked().estimate())
    debiasing = debias_sync(source, bias, **options)
    common.say(debiasing)
    show_rewrites(debiasing, show)
    common.finish(debiasing.complete)


def show_rewrites(debiasing: "Debiasing", most: int) -> None:
    """Print rewrites as tracked changes, and what is known of those that are still biased."""
    from rich.console import Console
    from rich.text import Text

    from evenhand.corpus.diffs import word_diff

    shown = dict(zip(debiasing.rows, debiasing.details, strict=True))
    telling = [row for row in shown if row.debiased_text != row.text or row.status == "still biased"]
    for row in sorted(telling, key=lambda row: row.debiased_text == row.text)[:most]:
        line = Text("\n")
        for words, mark in word_diff(row.text, row.debiased_text):
            form, style = _MARKS[mark]
            line.append(form.format(printable(words if mark else _shortened(words))), style)
        line.append("" if row.status == "rewritten" else f"  ({row.status})")
        if loaded := shown[row].loaded:
            line.append(f"\n  Loaded words: {printable(', '.join(loaded))}")
        if suggestion := shown[row].rejected:
            line.append(f"\n  Unchecked suggestion: {printable(_shortened(suggestion))}")
        Console().print(line, soft_wrap=True)


def _shortened(kept: str) -> str:
    half = _LONGEST_KEPT // 2
    return kept if len(kept) <= _LONGEST_KEPT else f"{kept[:half]} ... {kept[-half:]}"
