"""An audit's findings as plain text."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from evenhand.core.text import excerpt, printable

if TYPE_CHECKING:
    from evenhand.audit import Hit
    from evenhand.audit.checks.scanning import Case
    from evenhand.audit.prose import Field
    from evenhand.transcript.catalog import Entry, Tally
    from evenhand.transcript.dialogue import Dialogue, RecordedCall
    from evenhand.transcript.stats import Stats
    from evenhand.workflows.annotation.trust import Trust

_USAGE = ("agent", "model", "calls", "tokens in", "out", "cost")
_RELIABILITY = ("mean s", "max s", "retries", "failed", "refused")


class Terminal(io.StringIO):
    """Standard output, with control characters spelt out."""

    def write(self, text: str) -> int:
        return sys.stdout.write(printable(text))


def entries(found: "Sequence[Entry]") -> str:
    rows = [[e.number, e.stage, e.status, f"{e.disagreement:.2f}", _about(e.texts[:4])] for e in found]
    return _with_runs(["number", "stage", "outcome", "disagreement", "about"], rows, [e.run for e in found])


def _about(texts: Sequence[str]) -> str:
    return " | ".join(excerpt(text, 84 // len(texts)) for text in texts)


def cases(found: "Sequence[Case]") -> str:
    rows = [[case.entry.number, case.turn, case.agent, excerpt(case.detail, 120)] for case in found]
    return _with_runs(["number", "turn", "agent", "what happened"], rows, [case.entry.run for case in found])


def hits(found: "Sequence[Hit]") -> str:
    rows = [[hit.entry.number, hit.entry.stage, hit.entry.status, hit.snippet] for hit in found]
    return _with_runs(["number", "stage", "outcome", "match"], rows, [hit.entry.run for hit in found])


def stats(lines: "Sequence[Stats]", tallies: "Sequence[Tally]", trust: "Trust | None") -> str:
    from evenhand.runs.spending import dollars
    from evenhand.workflows.annotation.summary import trust_lines

    rows = [
        [
            s.agent,
            s.model,
            *(f"{count:,}" for count in (s.calls, s.input_tokens, s.output_tokens)),
            dollars(s.cost),
            *("" if seconds is None else f"{seconds:.2f}" for seconds in (s.mean_latency, s.max_latency)),
            s.retries,
            s.failures,
            s.refusals,
        ]
        for s in lines
    ]
    parts = [
        _table([*_USAGE, *_RELIABILITY], rows),
        _table(["run", "stage", "outcome", "conversations"], tallies),
    ]
    return "\n\n".join([*parts, "\n".join([*trust_lines(trust), *trust.warnings])] if trust else parts)


def dialogue(talk: "Dialogue", *, raw: bool) -> Iterator[str]:
    from evenhand.audit.prose import Field, fields, result_fields, turns_with_news

    yield f"Conversation {talk.number} ({talk.conversation}), stage {talk.stage} of run {talk.run}"
    attempt = 1
    for number, (turn, request) in enumerate(turns_with_news(talk)):
        indent = "    " * turn.depth
        if turn.attempt != attempt:
            attempt = turn.attempt
            yield f"\nAttempt {attempt}"
        repeated = "" if request else ", as above"
        yield f"\n{indent}{turn.asker} asks {turn.agent}: {turn.request_type}{repeated} (turn {number})"
        yield from _fields(request, indent)
        yield f"{indent}{turn.agent}: {turn.reply_type or 'no reply yet'}"
        yield from _fields(
            fields(turn.reply) if turn.reply is not None else [Field("", turn.error)] if turn.error else [],
            indent,
        )
        yield from _calls(turn.calls, indent, raw)
    yield from _calls(talk.loose_calls, "", raw)
    yield f"\nOutcome: {talk.status}"
    yield from _fields(fields({"error": talk.error} if talk.error else {}), "")
    yield from _fields(result_fields(talk), "")


def _calls(calls: "Sequence[RecordedCall]", indent: str, raw: bool) -> Iterator[str]:
    from evenhand.audit.prose import Field, describe_call, exchange

    for call in calls:
        yield f"{indent}  [{excerpt(describe_call(call), 200)}]"
        yield from _fields((Field("failed try", error) for error in call.errors), indent + "  ")
        yield from _fields(exchange(call) if raw else (), indent + "  ")


def _fields(lines: "Iterable[Field]", indent: str) -> Iterator[str]:
    for name, value in lines:
        # Every line of a value is marked, so that a text cannot pass itself off as a turn.
        yield f"{indent}  {excerpt(name) + ': ' if name else ''}" + value.replace("\n", f"\n{indent}  | ")


def _with_runs(header: Sequence[str], rows: Sequence[Sequence[object]], runs: Sequence[str]) -> str:
    """A table, with a column for the run where there is more than one."""
    if len(set(runs)) > 1:
        header, rows = ["run", *header], [[run, *row] for run, row in zip(runs, rows, strict=True)]
    return _table(header, rows) if rows else "No conversation matches."


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [header, *([" ".join(str(cell).split()) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
