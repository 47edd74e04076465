"""The workflow that asks a model one question about each conversation of another run."""

import os
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any

from evenhand.agents.scanner import Answer, BriefScanner, Inquiry, Scanner
from evenhand.analysis.asking.logs import Log, write_log
from evenhand.analysis.asking.results import NOT_ASKED, TOO_LONG, AnswerRow, ScanAnswers
from evenhand.audit.api import Audit, choose_any_run
from evenhand.config.presets import choose_chat
from evenhand.core.encoding import digest
from evenhand.core.errors import UsageError
from evenhand.core.text import excerpt
from evenhand.corpus import Corpus, Source, Table, read_table
from evenhand.corpus.labels import find_label_column, plain, read_labels
from evenhand.protocols.engine import Conversation
from evenhand.runs.options import NO_BUDGET, Unused, takes_keywords
from evenhand.runs.run import Run
from evenhand.runs.seats import describe_seat
from evenhand.runs.sync import sync_twin
from evenhand.runs.workflow import Workflow
from evenhand.workflows.options import AskOptions

_WORDS = {True: "yes", False: "no", None: ""}


class Ask(Workflow[ScanAnswers]):
    """Its corpus has a row for each conversation, with its log and any label, so its record holds both."""

    name = "scan_answers"
    options: AskOptions

    def __init__(self, folder: str | os.PathLike[str], question: str, options: AskOptions) -> None:
        if not question.strip():
            raise UsageError("Give --ask a question that can be answered with yes or no.")
        self.source, self.question, self.options = (), question.strip(), options
        with Audit(folder) as audit:
            self.folder = _own_folder(audit.folder, self.question, options.out)
            run = choose_any_run(audit.transcript.runs(), options.run)
            listed = audit.list(run=run.id if run else None, **options.pick(["outcome", "agent", "stage"]))
            entries = {entry.number: entry for entry in listed if entry.agents}
            if not entries:
                raise UsageError(
                    f"{folder} has no such conversation to ask about; see `evenhand audit list`."
                )
            self.labels = {} if options.gold is None else _read_gold(options.gold, entries)
            numbers = list(entries)
            Random(options.seed).shuffle(numbers)  # A larger sample then includes a smaller one.
            self.total, self.sampled = len(numbers), set(numbers[: options.sample])
            chosen = sorted(self.sampled | self.labels.keys())
            self.logs = {number: write_log(audit.read(entries[number])) for number in chosen}
        if not any(map(self._fits, self.logs.values())):
            shortest = min(len(log.text) for log in self.logs.values())
            raise UsageError(
                f"The shortest conversation has {shortest:,} characters; raise --max-characters."
            )

    def unused_options(self) -> Unused:
        options = self.options
        unused = dict.fromkeys(("text_column", "id_column", "as_is"), "on conversations")
        unused |= {} if options.sample else {"seed": "without --sample"}
        return unused | ({} if options.model or options.config else NO_BUDGET)

    @cached_property
    def corpus(self) -> Corpus:
        rows = []
        for number, log in self.logs.items():
            fits, label = self._fits(log), _WORDS[self.labels.get(number)]
            sampled = _WORDS[number in self.sampled]
            rows.append([str(number), sampled, label, _WORDS[not fits], log.text if fits else ""])
        columns = ["conversation", "sampled", "label", "too_long", "log"]
        return Corpus.of(Table(columns, rows, "the conversations"), "log", "conversation")

    @cached_property
    def scanner(self) -> Scanner:
        model, sampling, is_chosen = choose_chat(self.options.model, self.options.config)
        return (Scanner if is_chosen else BriefScanner)("scanner", model, **sampling)

    async def settings(self) -> dict[str, Any]:
        return {"question": self.question, "agents": [await describe_seat(self.scanner)]}

    async def stages(self, run: Run) -> ScanAnswers:
        async def answer(talk: Conversation, inquiry: Inquiry) -> Answer:
            reply = await talk.ask(self.scanner, inquiry)
            return reply if reply.answer == "yes" else reply.model_copy(update={"turn": None})

        turns = {log.text: tuple(log.agents) for log in self.logs.values()}
        inquiries = [Inquiry(question=self.question, text=t, turns=turns[t]) for t in run.corpus.texts]
        await run.stage("ask", answer, inquiries)
        result = run.publish()
        rows = [self._row(number, found) for number, found in zip(self.logs, result.rows, strict=True)]
        return ScanAnswers(self.question, self.total, rows, result.spending, result.problem, result.files)

    def _fits(self, log: Log) -> bool:
        """A log is never cut short, since a no about a part of it would pass for a no about all of it."""
        return len(log.text) <= self.options.max_characters

    def _row(self, number: int, found: dict[str, Any]) -> AnswerRow:
        log, turn = self.logs[number], found.get("turn")
        return AnswerRow(
            conversation=number,
            agents=tuple(dict.fromkeys(log.agents.values())),
            sampled=number in self.sampled,
            label=self.labels.get(number),
            status=found.get("status", NOT_ASKED) if self._fits(log) else TOO_LONG,
            answer=found["answer"] == "yes" if "answer" in found else None,
            turn=turn,
            agent=None if turn is None else log.agents[turn],
            reason=found.get("reason", ""),
        )


def _own_folder(read: Path, question: str, out: Path | None) -> Path:
    folder = out or Path("runs", f"{read.resolve().name}-ask-{digest(question)[:8]}")
    if folder.resolve().is_relative_to(read.resolve()):
        raise UsageError(f"The answers cannot go in {read}, which is only read; give --out another folder.")
    return folder


def _read_gold(source: Source, known: Collection[int]) -> dict[int, bool]:
    """Each labelled conversation's right answer, by its number."""
    table = read_table(source)
    cells = zip(table.column("conversation"), read_labels(table, find_label_column(table)), strict=True)
    labels: dict[int, bool] = {}
    for cell, label in cells:
        if label is None:
            continue
        number = int(plain(cell)) if plain(cell).isdecimal() else None
        if number is None or number not in known:
            raise UsageError(
                f"{table.name} labels {excerpt(cell)!r}, which is not among the conversations to ask about; "
                "use the numbers that `evenhand audit list` gives."
            )
        if labels.setdefault(number, label) != label:
            raise UsageError(f"{table.name} labels conversation {number} both yes and no; keep one.")
    if not labels:
        raise UsageError(f"{table.name} has no labelled conversation; fill in its labels.")
    return labels


@takes_keywords(AskOptions)
async def ask_conversations(folder: str | os.PathLike[str], question: str, **options: Any) -> ScanAnswers:
    """Have a model answer a yes-or-no question about a run's conversations. Calling it again resumes it.

    The answers and their transcript go to a folder of their own.
    """
    return await Ask(folder, question, AskOptions(**options)).checked().run()


ask_conversations_sync = sync_twin(ask_conversations)
