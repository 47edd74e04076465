"""The plot of a trend."""

import math
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import cycle

from evenhand.analysis.comparison.dates import EPOCH
from evenhand.analysis.comparison.results import Course, Trend
from evenhand.analysis.svg import text, ticks
from evenhand.core.text import excerpt

_COLOURS = ("#2b62a8", "#b8402a", "#2e7d4f", "#7a4fa3", "#a66a00", "#555")
_MOST_DATES = 4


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
        for value, label in ticks(low, high).items():
            yield path([(first, value), (last, value)], 'stroke="#ddd"')
            yield text(34, place(first, value)[1] + 4, label)
        for day, label in _dates(first, last).items():
            yield f'<path d="M{place(day, low)[0]} 230v5" stroke="#888"/>'
            yield text(place(day, low)[0], 248, label)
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


def _dates(first: float, last: float) -> dict[int, str]:
    """Evenly spaced days and their labels: the starts of years or months, where there are enough."""
    days = range(math.ceil(first), math.floor(last) + 1)
    dates: dict[int, date] = {day: (EPOCH + timedelta(days=day)).date() for day in days}
    months = {day: each.isoformat()[:7] for day, each in dates.items() if each.day == 1}
    years = {day: label[:4] for day, label in months.items() if label.endswith("-01")}
    labels = next((each for each in (years, months) if len(each) > 2), None)
    labels = labels or {day: each.isoformat() for day, each in dates.items()}
    return dict([*labels.items()][:: math.ceil(len(labels) / _MOST_DATES) or 1])


def _line(course: Course, slope: float) -> list[tuple[float, float]]:
    return [(day, course.centre[1] + slope * (day - course.centre[0])) for day in course.span]


def _fan(course: Course) -> list[tuple[float, float]]:
    return [*_line(course, course.slope.low), *reversed(_line(course, course.slope.high))]
