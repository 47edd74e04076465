"""`evenhand fair chat`: the dialogue, at a prompt."""

import asyncio
from contextlib import suppress

from rich.console import Console
from rich.text import Text

from evenhand.agents.feedback.marker import Instruction
from evenhand.core.errors import UsageError
from evenhand.core.text import printable
from evenhand.protocols.correcting import Move, Showing
from evenhand.workflows.fairness import FairChat

_HELP = """\
Say which words should or should not count, as in "her name says nothing about her job". Or:
  /ignore A, B   mark words directly       /allow A, B   mark them as revealing nothing
  /undo          take back the last step   /keep         keep the corrections as rules
  /text TEXT     turn to another text      /done         end this text's dialogue
  /quit          leave; the same command goes on from here"""


def converse(runner: asyncio.Runner, chat: FairChat, text: str | None) -> None:
    """Hold the dialogue. Input is read between steps of the event loop, so that Ctrl-C reaches it."""
    runner.run(chat.__aenter__())
    try:
        with suppress(EOFError):
            _Terminal(runner, chat).talk(text or next(iter(runner.run(chat.texts())), ""))
    finally:
        runner.run(chat.__aexit__())


class _Terminal:
    def __init__(self, runner: asyncio.Runner, chat: FairChat) -> None:
        self._run = runner.run
        self._chat = chat
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self._showing: Showing | None = None

    def talk(self, text: str) -> None:
        self._console.print(_HELP, style="dim")
        line = f"/text {text}" if text else ""
        while line != "/quit":
            try:
                if line:
                    self._handle(line)
            except UsageError as error:
                self._say(str(error))
            line = input("> " if self._showing else "Text: ").strip()

    def _handle(self, line: str) -> None:
        command, _, rest = line.partition(" ") if line.startswith("/") else ("", "", line)
        showing = self._showing
        if command == "/text" or not (command or showing):
            self._show(self._run(self._chat.show(rest)))
        elif not showing or command not in ("", "/ignore", "/allow", "/undo", "/keep", "/done"):
            self._console.print(_HELP, style="dim")
        else:
            after = self._run(self._chat.play(showing.reasons.text, _move(command, rest)))
            self._showing = None if command == "/done" else after
            if self._showing and after.question:
                self._say(after.question)
            elif command == "/keep":
                self._say(
                    "\n".join(f"Rule {r.id}: {r}" for r in self._chat.rules if r.instruction in after.kept)
                )
            elif command == "/undo" and showing.last_keep:
                self._say(f"No longer kept as rules: {', '.join(map(str, showing.last_keep.added))}")
            elif self._showing:
                self._show(after)

    def _show(self, showing: Showing) -> None:
        self._showing = showing
        reasons, before = showing.reasons, showing.before
        text = Text()
        for piece, place in reasons.pieces():
            styles = ("bold green" * (place in reasons.selected), "underline" * (place in reasons.revealing))
            text.append(printable(piece), " ".join(styles).strip())
        self._console.print("\n", text, sep="")
        was = f", was {before.label} ({before.probabilities[before.label]:.0%})" if before else ""
        lines = {
            "Rules that acted": ", ".join(map(str, showing.acted)),
            "Correction": ", ".join(map(str, showing.instructions)),
            "Not in the text": ", ".join(showing.missing),
            "Not changed, since --alpha is too high": " ".join(reasons.unmoved),
            "Prediction": f"{reasons.label} ({reasons.probabilities[reasons.label]:.0%}){was}",
            "From": " ".join(reasons.rationale),
            f"Reveals {self._chat.setup.design.attribute}": " ".join(
                reasons.words[place] for place in reasons.revealing
            ),
            "Kept, to hold the prediction": " ".join(reasons.held),
        }
        self._say("\n".join(f"  {name}: {value}" for name, value in lines.items() if value))

    def _say(self, text: str) -> None:
        self._console.print(printable(text))


def _move(command: str, rest: str) -> Move:
    if command in ("/undo", "/keep", "/done"):
        return Move.model_validate({"action": command.removeprefix("/")})
    if not command:
        return Move(action="feedback", feedback=rest)
    targets = [target.strip() for target in rest.split(",") if target.strip()]
    if not targets:
        raise UsageError(f"Name the words, as in {command} Ms, <name>.")
    instructions = (
        Instruction(target=target, mark="High" if command == "/ignore" else "Low") for target in targets
    )
    return Move(action="mark", instructions=tuple(instructions))
