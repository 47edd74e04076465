"""The plot of a trend."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import cycle

import numpy as np

from evenhand.analysis.comparison.dates import EPOCH
from evenhand.analysis.comparison.results import Course, Trend
from evenhand.analysis.comparison.svg import text
from evenhand.core.text import excerpt

_COLOURS = ("#2b62a8", "#b8402a", "#2e7d4f", "#7a4fa3", "#a66a00", "#555")


def plot_trend(trend: Trend, measure: str) -> str:
    """Each group's mean in each period, its line, and the lines that its slope's interval allows, as SVG."""
    courses = trend.courses.values()
    if not courses:
        return ""
    first, last = min(each.span[0] for each in courses), max(each.span[1] for each in courses)
    heights = [value for each in courses for _, value in (*each.points, *_fan(each))]
    low, high = min(heights), max(heights)

    def place(day: float, value: float) -> tuple[float, float]:
        x, y = (day - first) / (last - first), (value - low) / (high - low or 1)
        return round(60 + 340 * x, 1), round(230 - 210 * y, 1)

    def path(points: list[tuple[float, float]], style: str) -> str:
        return f'<path d="M{"L".join("{} {}".format(*place(*point)) for point in points)}" {style}/>'

    def parts() -> Iterator[str]:
        for value in np.linspace(low, high, 5):
            yield path([(first, value), (last, value)], 'stroke="#ddd"')
            yield text(34, place(first, value)[1] + 4, f"{value:.2f}")
        for day in np.linspace(first, last, 4):
            yield text(place(day, low)[0], 248, (EPOCH + timedelta(days=day)).date().isoformat())
        for row, ((name, course), colour) in enumerate(zip(trend.courses.items(), cycle(_COLOURS))):
            yield path(_fan(course), f'fill="{colour}" opacity="0.15"')
            yield path(_line(course, course.slope.value), f'stroke="{colour}" stroke-width="2"')
            for x, y in (place(*point) for point in course.points):
                yield f'<circle cx="{x}" cy="{y}" r="3" fill="{colour}"/>'
            yield text(412, 28 + 16 * row, excerpt(name, 18), f'fill="{colour}" text-anchor="start"')
        yield text(270, 270, f"{measure}, over {excerpt(trend.column, 20)}")

    font = 'font-family="sans-serif" font-size="12" text-anchor="middle"'
    height = max(280, 30 + 16 * len(courses))
    head = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 540 {height}" {font}>'
    return "\n".join([head, '<rect width="100%" height="100%" fill="#fff"/>', *parts(), "</svg>\n"])


def _line(course: Course, slope: float) -> list[tuple[float, float]]:
    return [(day, course.centre[1] + slope * (day - course.centre[0])) for day in course.span]


def _fan(course: Course) -> list[tuple[float, float]]:
    return [*_line(course, course.slope.low), *reversed(_line(course, course.slope.high))]
