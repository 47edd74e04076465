"""The sentences that say how any workflow made one column of its results."""

from collections import Counter
from collections.abc import Iterator
from statistics import fmean

from evenhand.audit.columns import FLAGS, Column
from evenhand.audit.methods.design import dates
from evenhand.core.markdown import inline
from evenhand.core.text import counted
from evenhand.corpus.table import folded
from evenhand.runs.spending import dollars, total_cost
from evenhand.transcript.records import ModelUse


def describe_column(column: Column, uses: list[ModelUse]) -> Iterator[str]:
    run, given = column.run, list(filter(None, column.cells))
    yield (
        f"We gave {len(given):,} of {counted(len(column.cells), 'distinct text')} a {column.kind}, "
        f"{inline(column.name)}, with the workflow {inline(run.workflow or '')} "
        f"on Evenhand {inline(run.version)}."
    )
    if uses:
        seats = ", ".join(dict.fromkeys(f"{use.agent} ({use.version})" for use in uses))
        calls, cost = sum(use.calls for use in uses), dollars(total_cost(use.cost for use in uses))
        yield f"Its agents were {inline(seats)}."
        yield f"They made {counted(calls, 'call')} {dates(uses)} (cost: {cost})."
    if column.kind == "flag":
        yield f"It was true of {counted(int(sum(FLAGS[folded(cell)] for cell in given)), 'text')}."
    elif column.kind == "number":
        numbers = [float(cell) for cell in given if folded(cell) != "nan"]
        if numbers:
            yield f"It ran from {min(numbers):g} to {max(numbers):g}, with a mean of {fmean(numbers):.3g}."
    else:
        counts = ", ".join(f"{name} ({count:,})" for name, count in Counter(given).most_common())
        yield f"Its classes were {inline(counts)}."
    if not column.complete:
        yield "**The run is not complete.**"
