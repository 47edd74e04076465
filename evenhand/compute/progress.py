"""A progress bar for work that is no stage of a run, such as a download."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from evenhand.core.logs import get_logger

Advance = Callable[[float], None]
"""Moves a bar on by some amount."""


@cache
def stderr_console() -> Console:
    """The console of every progress bar. Bars on separate consoles would write over each other."""
    return Console(stderr=True)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Advance]:
    """Show a bar on a terminal, and remove it afterwards."""
    console = stderr_console()
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=console,
        disable=not console.is_terminal,
        transient=True,
        redirect_stdout=False,
        refresh_per_second=2,
    ) as bar:
        yield partial(bar.advance, bar.add_task(description, total=total))


@contextmanager
def one_time_work(description: str, total: float) -> Iterator[Advance]:
    """Show a bar for work whose result is cached. Where there is no terminal, log one line."""
    if not stderr_console().is_terminal:
        get_logger().warning(f"{description}; this happens once")
    with progress(description, total) as advance:
        yield advance
