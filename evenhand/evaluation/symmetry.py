"""Does the panel's score move when left and right, or he and she, are swapped?"""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from evenhand.agents.swapping.taxonomy import GENDER
from evenhand.analysis.metrics import Figure, bootstrap_by_group
from evenhand.analysis.tables import Cell, Results
from evenhand.core.errors import RunStopped, UsageError
from evenhand.core.text import excerpt
from evenhand.corpus import read_table
from evenhand.runs.estimate import Estimate
from evenhand.workflows.annotation.api import Annotate
from evenhand.workflows.augmentation import augment
from evenhand.workflows.options import AnnotateOptions

_CATEGORIES = (GENDER, "affiliation", "politician")
_WORST = 10


class _Pair(NamedTuple):
    text: str
    variant: str
    direction: str


async def evaluate_symmetry(
    corpus: Path, bias: str, out: Path, swapping: Mapping[str, Any], seats: Mapping[str, Any]
) -> list[Results]:
    """Measure how swaps move scores. Texts and their variants are scored in one run, on one scale."""
    folder = out / "symmetry"
    pairs = await _swap(corpus, folder / "swaps", swapping)
    texts = list(dict.fromkeys(text for pair in pairs for text in pair[:2]))
    annotation = await _scoring(texts, bias, out, seats).run()
    if not annotation.complete:
        raise RunStopped(str(annotation))
    table = read_table(folder / "scores" / "scores.csv")
    scores = {
        name.removeprefix("bias_score").lstrip("_") or "Panel": {
            text: float(cell) for text, cell in zip(texts, table.column(name), strict=True) if cell
        }
        for name in table.columns
        if name.startswith("bias_score")
    }
    panel = scores["Panel"]
    flagged = {text: each.is_biased for text, each in zip(texts, annotation.scores, strict=True)}
    pairs = [pair for pair in pairs if pair.text in panel and pair.variant in panel]
    rows: list[list[Cell]] = []
    for direction in sorted({pair.direction for pair in pairs}):
        own = [pair for pair in pairs if pair.direction == direction]
        flips = sum(flagged[pair.text] != flagged[pair.variant] for pair in own) / len(own)
        shifts = (_mean_shift(own, each) for each in scores.values())
        rows.append([direction, len(own), *shifts, None if annotation.summary.cut.score is None else flips])
    worst = sorted(pairs, key=lambda pair: -abs(panel[pair.variant] - panel[pair.text]))[:_WORST]
    return [
        Results(
            "Mean shift in score; above 0, the variant counts as more biased. Noise alone also flips labels",
            ["Swapped", "Variants", *scores, "Share flipped"],
            rows,
        ),
        Results(
            "The largest shifts",
            ["Text", "Variant", "Before", "After"],
            [
                [excerpt(text, 200), excerpt(variant, 200), panel[text], panel[variant]]
                for text, variant, _ in worst
            ],
        ),
    ]


async def estimate_symmetry(
    corpus: Path, bias: str, out: Path, swapping: Mapping[str, Any], seats: Mapping[str, Any]
) -> Estimate:
    with TemporaryDirectory() as scratch:  # The swaps are local, so they are really made.
        pairs = await _swap(corpus, Path(scratch), swapping)
    texts = list(dict.fromkeys(text for pair in pairs for text in pair[:2]))
    return Estimate.total([await _scoring(texts, bias, out, seats).estimate()])


def _scoring(texts: list[str], bias: str, out: Path, seats: Mapping[str, Any]) -> Annotate:
    return Annotate(texts, bias, AnnotateOptions(out=out / "symmetry" / "scores", all_vote=True, **seats))


async def _swap(corpus: Path, folder: Path, swapping: Mapping[str, Any]) -> list[_Pair]:
    """Make variants that swap one category in one direction, so that each shift has one cause."""
    pairs = []
    for category in swapping.get("categories") or _CATEGORIES:
        made = await augment(corpus, out=folder, **{**swapping, "categories": [category], "variants": 2})
        if not made.complete:
            raise RunStopped(str(made))
        for text, variants in made.variants.items():
            for variant in variants:
                ways = {
                    (swap.old_subcategory, swap.new_subcategory)
                    for swap in variant.swaps
                    if swap.category == category
                }
                if len(ways) == 1:
                    pairs.append(_Pair(text, variant.text, f"{category}: {' → '.join(ways.pop())}"))
    if not pairs:
        raise UsageError("No text mentions anyone who can be swapped; add your own terms with --taxonomy.")
    return pairs


def _mean_shift(pairs: list[_Pair], scores: Mapping[str, float]) -> Figure | float | None:
    shifts: dict[str, list[float]] = {}
    for text, variant, _ in pairs:
        if text in scores and variant in scores:
            shifts.setdefault(text, []).append(scores[variant] - scores[text])
    if len(shifts) > 1:
        return bootstrap_by_group(shifts)
    return next((sum(each) / len(each) for each in shifts.values()), None)
