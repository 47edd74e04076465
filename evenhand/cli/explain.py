"""`evenhand train` and `evenhand explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from evenhand.cli import common
from evenhand.cli.options import LabelledReading, LocalModels, Logs, Reading, flags, with_options
from evenhand.core.errors import UsageError
from evenhand.core.text import printable
from evenhand.workflows.options import ExplainOptions, TrainOptions

if TYPE_CHECKING:
    from rich.text import Text

    from evenhand.explainers.words import Explanation

_SHADES = ((0.9, "bold white on red3"), (0.7, "black on indian_red1"), (0.5, "black on misty_rose1"))


@with_options(flags(TrainOptions), LabelledReading, Logs)
def train(
    file: Annotated[Path, Argument(metavar="FILE", help="An annotation's scores.csv, or texts with labels.")],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the explainer.")] = Path("runs/explainer"),
    **options: Any,
) -> None:
    """Train an explainer on the panel's scores, or on your own labels."""
    from evenhand.workflows.training.api import train_sync

    training = train_sync(file, out=out, **options)
    common.say(f"{training}\nWrote {out}")


@with_options(
    flags(ExplainOptions, "explainer", "as_is", "text_column", "id_column", "out"), Reading, Logs, LocalModels
)
def explain(
    file: common.OptionalFile = None,
    text: common.OneText = None,
    bias: Annotated[
        str | None, Option(metavar="KIND", help="political, gender, race, religion, or your own words.")
    ] = None,
    saliency: Annotated[
        Literal["gradient", "gradcam", "integrated"], Option(help="gradcam is UMAD's.")
    ] = "gradient",
    layer: Annotated[int | None, Option(metavar="N", help="0 is the embeddings, -1 the last layer.")] = None,
    show: Annotated[int, Option(metavar="N", min=0, help="Print this many of the most biased texts.")] = 10,
    **options: Any,
) -> None:
    """Show which words make each text biased."""
    from rich.console import Console

    from evenhand.agents.explainer import Explainer
    from evenhand.workflows.explanation import explain_sync

    explainer = options.pop("explainer")
    if explainer is None and (saliency != "gradient" or layer is not None):
        raise UsageError("--saliency and --layer need a trained explainer; give --explainer.")
    trained = Explainer(explainer, saliency=saliency, layer=layer) if explainer else None
    explained = explain_sync(common.file_or_text(file, text), trained, bias=bias, **options)
    found = {text: explanation for text, explanation in explained.rows if explanation}
    for each in sorted(found.items(), key=lambda each: -each[1].probability)[:show]:
        Console().print(coloured(*each), soft_wrap=True)
    common.say(f"\n{explained}")


def coloured(text: str, explanation: "Explanation") -> "Text":
    """The text with its words shaded by saliency. It is never parsed, so its own markup stays text."""
    from rich.text import Text

    line, position = Text(f"{explanation.probability:.2f}  "), 0
    for word in explanation.words if explanation.is_biased else ():
        line.append(printable(text[position : word.start]))
        line.append(word.word, next((style for least, style in _SHADES if word.saliency >= least), None))
        position = word.end
    return line.append(printable(text[position:]))
