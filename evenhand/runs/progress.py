"""A progress bar over the outcomes of one stage."""

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, Task, TextColumn, TimeRemainingColumn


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
        console=Console(stderr=True, quiet=not shown),
        disable=not shown,
        redirect_stdout=False,
        refresh_per_second=2,
    )
    bar.add_task(label, total=total, failed=0)
    return bar
