from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from evenhand.cli import common
from evenhand.cli.models import with_cluster
from evenhand.core.text import printable

if TYPE_CHECKING:
    from rich.text import Text

    from evenhand.explainers.words import Explanation

_SHADES = ((0.9, "bold white on red3"), (0.7, "black on indian_red1"), (0.5, "black on misty_rose1"))


@with_cluster
def explain(
    file: common.CorpusFile,
    explainer: common.ExplainerFolder,
    out: common.Out = None,
    text_column: common.TextColumn = None,
    id_column: common.IdColumn = None,
    saliency: Annotated[
        Literal["gradient", "gradcam", "integrated"], Option(help="gradcam is UMAD's.")
    ] = "gradient",
    layer: Annotated[int | None, Option(metavar="N", help="0 is the embeddings, -1 the last layer.")] = None,
    show: Annotated[int, Option(metavar="N", min=0, help="Print this many of the most biased texts.")] = 10,
    verbose: common.Verbose = False,
    log_json: common.JsonLogs = False,
) -> None:
    """Show which words make each text biased."""
    with common.command(verbose=verbose, log_json=log_json):
        from rich.console import Console

        from evenhand.agents.explainer import Explainer
        from evenhand.workflows.explanation import explain_sync

        agent = Explainer(explainer, saliency=saliency, layer=layer)
        explained = explain_sync(
            file, agent, out=out, text_column=text_column, id_column=id_column, progress=not log_json
        )
    found = {text: explanation for text, explanation in explained.rows if explanation}
    for text in sorted(found, key=lambda text: -found[text].probability)[:show]:
        Console().print(coloured(text, found[text]), soft_wrap=True)
    common.say(f"\n{explained}")


def coloured(text: str, explanation: "Explanation") -> "Text":
    """Built from pieces, never parsed, so that a text's own markup and escape codes stay text."""
    from rich.text import Text

    line, position = Text(f"{explanation.probability:.2f}  "), 0
    for word in explanation.words if explanation.is_biased else ():
        line.append(printable(text[position : word.start]))
        line.append(word.word, next((style for least, style in _SHADES if word.saliency >= least), None))
        position = word.end
    return line.append(printable(text[position:]))
