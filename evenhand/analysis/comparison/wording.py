"""A comparison in words: the sentence that leads it, and those for a methods section."""

from collections.abc import Sequence

from evenhand.analysis.comparison.groups import Groups
from evenhand.analysis.comparison.results import Comparison, Line
from evenhand.analysis.metrics import Figure


def lead(comparison: Comparison) -> str:
    """What was found, in one sentence."""
    method, trend = comparison.headline, comparison.trend
    found = _figures(trend.slopes if trend else comparison.differences, method)
    if not found:
        return "These labels give no corrected estimate; the notes say why."
    clear = [(line, figure) for line, figure in found if figure.low > 0 or figure.high < 0]
    line, figure = max(clear or found, key=lambda pair: abs(pair[1].value))
    is_rising = figure.value >= 0
    size = figure if is_rising else Figure(-figure.value, -figure.high, -figure.low)
    measure = comparison.measure[0].lower() + comparison.measure[1:]
    subject = measure if measure.startswith("people") else f"the {measure}"
    if "class" in line.names:
        subject = f"the share whose {comparison.column} is {line.names['class']}"
    if trend:
        where = f" in {line.names['group']}" if comparison.by else ""
        change = f"{'rises' if is_rising else 'falls'}{where} by {size} a {trend.unit}"
        unclear = f"shows no clear trend, with a change{where} of {figure} a {trend.unit}"
        claim, kind = f"{subject} {change if clear else unclear}", "trends"
    else:
        pair = line.names["first"], line.names["second"]
        higher, lower = pair if is_rising else pair[::-1]
        gap = f"{subject} is higher in {higher} than in {lower} by {size}"
        unclear = (
            f"{subject} does not clearly differ by {comparison.by}, with {higher} less {lower} at {size}"
        )
        claim, kind = gap if clear else unclear, "gaps"
    if len(found) > 1:
        among = f"clear {kind} ({len(clear)} of {len(found)})" if clear else f"{len(found)} {kind}"
        claim += f", the largest of the {among}"
    basis = "corrected by people's labels" if method == "corrected" else "by the panel alone"
    sentence = f"{comparison.fixed} and {basis}, {claim}." if comparison.controls else f"{basis}, {claim}."
    return sentence[0].upper() + sentence[1:]


def _figures(lines: Sequence[Line], method: str) -> list[tuple[Line, Figure]]:
    return [(line, figure) for line in lines if (figure := line.figures[method])]


def methods(comparison: Comparison, groups: Groups, labelled: int | None, is_weighted: bool) -> str:
    clusters = f", clustered by {groups.cluster_column}" if groups.cluster_column else ""
    regression = f"by linear regression {comparison.fixed}".strip() + f", with sandwich errors{clusters}"
    sentences = []
    if groups.by:
        how = f" {regression}" if comparison.controls else f", with jackknife errors{clusters}"
        sentences.append(
            f"We compared {len(groups.items)} groups of {groups.by}{how} and Bonferroni's adjustment of the "
            "differences."
        )
    if comparison.trend:
        each = " in each group" if groups.by else ""
        sentences.append(f"We estimated the trend over {comparison.trend.column}{each} {regression}.")
    if labelled is None:
        return " ".join([*sentences, "These intervals leave out the panel's own error."])
    sentences.append(
        f"Estimates were corrected with people's labels of {labelled:,} texts, by power-tuned "
        "prediction-powered inference on the panel's scores (Angelopoulos et al., 2023)."
    )
    if comparison.controls or comparison.trend:
        sentences.append(
            "The regression was corrected by design-based supervised learning (Egami et al., 2023)."
        )
    if is_weighted:
        sentences.append("Each label was weighted by the inverse of its probability of being drawn.")
    return " ".join(sentences)
