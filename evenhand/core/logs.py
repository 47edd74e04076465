"""Logging that is quiet and goes to stderr, unless the host program has set structlog up itself."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

import structlog
from structlog.typing import EventDict, FilteringBoundLogger, Processor

from evenhand.core.text import printable

_expected: ContextVar[tuple[str, ...]] = ContextVar("expected", default=())


def get_logger() -> FilteringBoundLogger:
    """The logger to use now. Call it at each use, since logging may be set up after import."""
    if structlog.is_configured():
        return cast(FilteringBoundLogger, structlog.get_logger("evenhand"))
    quiet = structlog.wrap_logger(_stderr(), **_settings(logging.WARNING, as_json=False))
    return cast(FilteringBoundLogger, quiet)


def configure_logs(*, verbose: bool = False, as_json: bool = False) -> None:
    """Set structlog up for the whole process, as the command line does."""
    level = logging.DEBUG if verbose else logging.INFO if as_json else logging.WARNING
    structlog.configure(logger_factory=_stderr, **_settings(level, as_json=as_json))


@contextmanager
def expecting(*beginnings: str) -> Iterator[None]:
    """Leave out the messages that begin so, for a caller that causes them on purpose."""
    token = _expected.set(beginnings)
    try:
        yield
    finally:
        _expected.reset(token)


def _drop_expected(logger: object, level: str, event: EventDict) -> EventDict:
    if str(event["event"]).startswith(_expected.get()):
        raise structlog.DropEvent
    return event


def _stderr(*_: object) -> structlog.PrintLogger:
    # Looked up at each use: a progress bar swaps sys.stderr to keep lines above itself.
    return structlog.PrintLogger(sys.stderr)


def _settings(level: int, *, as_json: bool) -> dict[str, Any]:
    processors: list[Processor] = [_sentence]
    if as_json:
        processors = [
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            structlog.processors.JSONRenderer(),
        ]
    wrapper = structlog.make_filtering_bound_logger(level)
    return {"processors": [_drop_expected, *processors], "wrapper_class": wrapper}


def _sentence(logger: object, level: str, event: EventDict) -> str:
    event = structlog.processors.format_exc_info(logger, level, event)
    message, trace = event.pop("event"), event.pop("exception", "")
    details = ", ".join(f"{key}: {value}" for key, value in event.items())
    return printable(f"{message} ({details})\n{trace}" if details else f"{message}\n{trace}").rstrip()
