"""The plot of people's labels along a run's scale."""

from html import escape

import numpy as np

from evenhand.analysis.agreement import bounded_mean
from evenhand.analysis.metrics import Values
from evenhand.analysis.svg import ticks
from evenhand.core.text import printable

_LEFT, _TOP, _WIDTH, _HEIGHT = 64, 20, 456, 280
_MAX_BINS, _MIN_PER_BIN = 10, 10


def calibration_plot(
    scores: Values,
    labels: Values,
    cut: float | None,
    *,
    binary: bool,
    attribute: str = "",
    ends: tuple[float, float] = (-1, 1),
    weights: Values | None = None,
) -> str:
    """People's mean label in bins of equal size along the scale, with 95% intervals."""
    low, high = (0.0, 1.0) if binary else (float(labels.min()), float(labels.max()))

    def x(score: float) -> str:
        return f"{_LEFT + _WIDTH * (score - ends[0]) / (ends[1] - ends[0] or 1):.1f}"

    def y(label: float) -> str:
        return f"{_TOP + _HEIGHT * (1 - (label - low) / (high - low or 1)):.1f}"

    bins = np.array_split(np.argsort(scores), min(max(len(scores) // _MIN_PER_BIN, 1), _MAX_BINS))
    weights = np.ones(len(scores)) if weights is None else weights
    points = [
        (
            x(np.average(scores[rows], weights=weights[rows])),
            bounded_mean(labels[rows], (low, high), weights=weights[rows]),
        )
        for rows in bins
    ]
    bottom, line = _TOP + _HEIGHT, " ".join(f"{at},{y(mean.value)}" for at, mean in points)
    high_in = f"high in {escape(printable(attribute))}" if attribute else "biased"
    title = f"Share that people call {high_in}" if binary else "People's mean rating"
    parts = [
        *(
            f'<path d="M{_LEFT} {y(tick)}h{_WIDTH}" stroke="#ddd"/>'
            f'<text x="{_LEFT - 20}" y="{y(tick)}" dy="4">{label}</text>'
            for tick, label in ticks(low, high).items()
        ),
        *(f'<text x="{x(tick)}" y="{bottom + 18}">{label}</text>' for tick, label in ticks(*ends).items()),
        *(
            f'<path d="M{x(at)} {_TOP}V{bottom}" stroke="#b8402a" stroke-dasharray="4"/>'
            f'<text x="{x(at)}" y="{_TOP - 6}">cut</text>'
            for at in ([] if cut is None else [cut])
        ),
        f'<polyline points="{line}" fill="none" stroke="#2b62a8"/>',
        *(
            f'<path d="M{at} {y(mean.low)}V{y(mean.high)}" stroke="#2b62a8"/>'
            f'<circle cx="{at}" cy="{y(mean.value)}" r="4" fill="#2b62a8"/>'
            for at, mean in points
        ),
        f'<text x="{_LEFT + _WIDTH / 2}" y="{bottom + 40}">The panel\'s score ({len(scores):,} texts)</text>',
        f'<text transform="translate(16 {_TOP + _HEIGHT // 2}) rotate(-90)">{title}</text>',
    ]
    font = 'font-family="sans-serif" font-size="12" text-anchor="middle"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 540 352" {font}>'
    return "\n".join([head, '<rect width="540" height="352" fill="#fff"/>', *parts, "</svg>\n"])
