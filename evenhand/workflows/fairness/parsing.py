"""`evenhand fair parse`: one piece of feedback, read alone."""

import os
from collections.abc import Iterable
from contextlib import nullcontext
from tempfile import TemporaryDirectory
from typing import Any

from evenhand.agents.feedback.marker import Marker
from evenhand.agents.feedback.parser import Feedback, Parse
from evenhand.core.errors import UsageError
from evenhand.protocols.engine import Engine
from evenhand.runs.estimate import Estimate
from evenhand.runs.options import takes_keywords
from evenhand.runs.stages import ask_each
from evenhand.runs.sync import sync_twin
from evenhand.workflows.estimating import estimate_requests
from evenhand.workflows.fairness.setup import VERSION, local_agents, seat_parser
from evenhand.workflows.options import ParserOptions


@takes_keywords(ParserOptions)
async def parse_feedback(
    text: str,
    feedback: str,
    attribute: str,
    *,
    out: str | os.PathLike[str] | None = None,
    **keywords: Any,
) -> Parse:
    """Label each word of `text` High, Low or NA. The exchange is recorded only if `out` names a folder."""
    options = ParserOptions(**keywords)
    if not all(part.strip() for part in (text, feedback, attribute)):
        raise UsageError("The text, the feedback and the attribute must each hold a word.")
    request, parser = Feedback(text=text, attribute=attribute, feedback=feedback), seat_parser(options)
    with nullcontext(out) if out else TemporaryDirectory() as folder:
        async with Engine(folder, version=VERSION, pay_again=options.pay_again) as engine:
            [parse] = await ask_each(engine, parser, [request])
    return parse


async def estimate_parsing(requests: Iterable[Feedback], options: ParserOptions) -> Estimate:
    marker = Marker()
    parser = seat_parser(options.replace(marker=marker))
    return await estimate_requests(((parser, request) for request in requests), local_agents(parser, marker))


parse_feedback_sync = sync_twin(parse_feedback)
