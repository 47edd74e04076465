"""What a run shows on stderr: what it has read, and a progress bar over the outcomes of each stage."""

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, Task, TextColumn, TimeRemainingColumn

from evenhand.compute.progress import stderr_console
from evenhand.core.text import counted, excerpt
from evenhand.corpus import Corpus


class ProgressBar(Progress):
    """A bar for one task, shown for the length of a `with` block."""

    def count(self, *, failed: bool) -> None:
        [task] = self.tasks
        self.update(task.id, advance=1, failed=task.fields["failed"] + failed)


class _CountsColumn(ProgressColumn):
    def render(self, task: Task) -> str:
        failed, rate = task.fields["failed"], task.completed / max(task.elapsed or 0, 1e-3)
        return f"{task.completed - failed:,}/{task.total:,} done, {failed:,} failed, {rate:,.1f}/s"


def progress_bar(label: str, total: int, *, shown: bool) -> ProgressBar:
    bar = ProgressBar(
        TextColumn("{task.description:<12}", markup=False),
        BarColumn(bar_width=20),
        _CountsColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=stderr_console() if shown else Console(quiet=True),
        disable=not shown,
        redirect_stdout=False,
        refresh_per_second=2,
    )
    bar.add_task(label, total=total, failed=0)
    return bar


def announce(corpus: Corpus, *, shown: bool) -> None:
    """Say what was read, so that a wrong column or header can be caught before anything is spent."""
    table, console = (
        corpus.table,
        Console(stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False),
    )
    first = f' The first text is "{excerpt(corpus.texts[0])}".' if corpus.texts else ""
    where = f"the column {excerpt(corpus.text_column)!r} of {excerpt(table.name, 200)}"
    console.print(f"Read {counted(len(table.rows), 'row')} from {where}.{first}", soft_wrap=True)
