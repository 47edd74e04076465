"""Choosing an annotation's panel, and telling its agents the study's task, codebook and language."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from evenhand.agents.base import Agent
from evenhand.agents.explainer import Explainer
from evenhand.agents.kinds import is_english, read_kind
from evenhand.agents.panel.brief import BriefReferee
from evenhand.agents.panel.briefing import briefed, is_local_reader
from evenhand.agents.panel.judge import RuleJudge
from evenhand.agents.panel.task import Task
from evenhand.config.presets import local_panel
from evenhand.config.schema import Config
from evenhand.core.errors import UsageError
from evenhand.core.logs import get_logger
from evenhand.corpus.files import decode, read_bytes
from evenhand.protocols.annotation.panel import Panel
from evenhand.workflows.options import AnnotateOptions


class Seating:
    """The attribute that is judged, and the panel that has been told of it."""

    def __init__(self, bias: str | None, options: AnnotateOptions) -> None:
        self.config = None if options.config is None else Config.load(options.config)
        self.task: Task | None = options.task or (self.config.task if self.config else None)
        if self.task and bias is not None and bias != self.task.name:
            raise UsageError(f"The task is {self.task.name}, and a run judges one thing; drop --bias.")
        self.bias = self.task.name if self.task else read_kind(bias or "")
        self.codebook = None if options.codebook is None else _read_codebook(options.codebook)
        self.is_preset = False
        self.language = (options.language or "").strip()
        self.panel = self._brief(self._without_local_readers(self._choose(options), options))
        self.screen = self._screen(options.screen)
        readers = [*(self.screen.readers if self.screen else ()), *self.panel.readers]
        self.readers = list({reader.name: reader for reader in readers}.values())
        """Those of the screen and of the panel. The chat preset shares one with each screen."""
        if options.explainer is not None:
            if self.task:
                raise UsageError("An explainer gives evidence of bias, not of a [task]; drop --explainer.")
            self.panel = replace(self.panel, explainer=Explainer(options.explainer))

    def cautions(self) -> list[str]:
        """A warning for each referee that is unreliable in the study's language."""
        if is_english(self.language):
            return []
        return [
            f"{referee.name} is a local model made for English, and is unreliable in {self.language}."
            for referee in self.panel.referees
            if is_local_reader(referee) or isinstance(referee, BriefReferee)
        ]

    def _choose(self, options: AnnotateOptions) -> Panel:
        panel, model, preset = options.panel, options.model, options.preset
        config = self.config if self.config and self.config.chooses_models else None
        if sum(choice is not None for choice in (panel, model, config, preset)) > 1:
            raise UsageError("Give only one of a model, a config, a preset and a panel.")
        if config is not None:
            return config.panel()
        self.is_preset = not (panel or model)
        return panel or (Panel.of(model) if model else local_panel(self.bias, preset or "quick"))

    def _screen(self, screen: str | Panel | None) -> Panel | None:
        if screen is None:
            return None
        if screen in ("quick", "best", "commercial"):
            screen = local_panel(self.bias, str(screen))
        if not isinstance(screen, Panel) or screen.comparers:
            raise UsageError("A screen is made of readers; use quick, best, commercial or your own Panel.")
        if not self.panel.comparers:
            raise UsageError(
                "A screen spares a chat model's calls; add --model or --preset chat, or drop --screen."
            )
        if taken := {seat.name for seat in screen.readers} & {seat.name for seat in self.panel.comparers}:
            raise UsageError(f"A referee and a reader of the screen are both named {min(taken)}; rename one.")
        return screen

    def _without_local_readers(self, panel: Panel, options: AnnotateOptions) -> Panel:
        """A local reader sees one text and nothing else. The chat preset can do without its own."""
        given = {
            "a [task]": self.task,
            "a --codebook": self.codebook,
            "a --context-column": options.context_column,
        }
        needed, readers = next(filter(given.get, given), None), list(filter(is_local_reader, panel.referees))
        if not (needed and readers):
            return panel
        problem = f"{readers[0].name} is a local reader, which cannot be shown {needed}"
        if options.preset != "chat":
            raise UsageError(f"{problem}; use --preset chat or --model, or seat only chat models.")
        get_logger().warning(f"{problem}, so the two chat models vote without it.")
        return replace(panel, referees=panel.comparers)

    def _brief(self, panel: Panel) -> Panel:
        notes = [self.task.render()] if self.task else []
        if self.codebook:
            notes.append(f"Follow the study's codebook:\n<codebook>\n{self.codebook}\n</codebook>")
        if not (notes or self.language):
            return panel

        def brief(agent: Agent[Any, Any], *, gives_reasons: bool = True) -> Any:
            language = [f"Write your reasons in {self.language}."] if self.language and gives_reasons else []
            noted = briefed(agent, [*notes, *language])
            if noted is None and self.codebook and type(agent) is not RuleJudge:
                raise UsageError(
                    f"{agent.name} has no system prompt to hold a --codebook; make it an LLMAgent."
                )
            return noted or agent

        referees = [brief(referee, gives_reasons=referee not in panel.readers) for referee in panel.referees]
        return replace(
            panel, referees=referees, judge=brief(panel.judge), advisers=list(map(brief, panel.advisers))
        )


def _read_codebook(path: Path) -> str:
    if path.suffix.lower() in (".doc", ".docx", ".odt", ".pdf", ".rtf"):
        raise UsageError(f"{path} is not plain text; save the codebook as .txt or .md.")
    # Line endings differ between machines, and must not make a run pay again.
    if text := decode(read_bytes(path), str(path)).replace("\r\n", "\n").replace("\r", "\n").strip():
        return text
    raise UsageError(f"{path} is empty; write the study's definition and rules in it.")
