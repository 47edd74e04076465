"""Templates to HTML. Every value is escaped, and the page may load and run nothing but its own two assets."""

import base64
import hashlib
from datetime import UTC, datetime
from importlib import resources
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from evenhand.agents.kinds import describe
from evenhand.audit import prose
from evenhand.core.search import marked, snippet, terms_of
from evenhand.core.text import excerpt, printable
from evenhand.corpus.diffs import word_diff
from evenhand.runs.spending import dollars
from evenhand.web.evidence import heat_map
from evenhand.web.snapshots import describe_run
from evenhand.web.story import attempts_of, is_rewrite, read_moves
from evenhand.web.summaries import summarise
from evenhand.web.tuples import TupleVotes, is_about_a_tuple, is_vote


def _joined(*names: str) -> str:
    folder = resources.files("evenhand.web") / "templates"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


_STYLE, _SCRIPT = _joined("style.css"), _joined("script.js", "overview.js", "correcting.js")


def _allow(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


POLICY = (
    f"default-src 'none'; style-src {_allow(_STYLE)}; script-src {_allow(_SCRIPT)}; img-src data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'"
)


def _visible(value: object) -> object:
    """Spell out control characters, since a direction override could make a text read as another."""
    is_plain = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value).replace("\r\n", "\n")) if is_plain else value


def _figure(value: float | None, style: str = ".2f") -> str:
    return "\N{EN DASH}" if value is None else format(value, style)


_templates = Environment(
    loader=PackageLoader("evenhand.web"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_visible,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"style": Markup(_STYLE), "script": Markup(_SCRIPT), "policy": POLICY, "prose": prose}
_templates.globals |= {
    each.__name__: each
    for each in (
        attempts_of,
        describe,
        describe_run,
        heat_map,
        is_about_a_tuple,
        is_rewrite,
        is_vote,
        marked,
        read_moves,
        summarise,
        TupleVotes,
        word_diff,
    )
}
_templates.filters |= {
    "figure": _figure,
    "count": lambda number: f"{number:,}",
    "dollars": dollars,
    "excerpt": excerpt,
    "snippet": lambda text, query, width: snippet(text, terms_of(query), width),
    "stage": lambda name: "second votes" if name == "review" else name,  # People's votes are the reviews.
    "verbatim": escape,  # For a value that must come back from a form as it was.
    # As an image, an SVG can run no script.
    "svg_address": lambda svg: f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}",
    "date": lambda at: f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S} UTC",
}


def compile_templates() -> None:
    for name in _templates.list_templates(["html"]):
        _templates.get_template(name)


def render(template: str, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(values)
