"""A chat's moves, made one after another in the background so that no page waits for a slow parser."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from functools import partial

from anyio.from_thread import BlockingPortal

from evenhand.core.errors import EvenhandError
from evenhand.protocols.correcting import Move, Showing
from evenhand.workflows.fairness import FairChat

_PATIENCE = 0.25
"""Seconds that a page waits for a move before it says that it is working."""
_LAST_WAIT = 5.0
"""Seconds that moves under way are given when the viewer stops."""
_NEEDS_THE_PAGE = {"undo": "Undo", "keep": "Keep as rules", "done": "Done"}
"""The moves whose meaning depends on what the person was looking at. Marks and feedback name their words."""


@dataclass
class PageState:
    """What the page about one text shows."""

    showing: Showing | None = None
    working: list[str] = field(default_factory=list)
    """What is yet to be done, in order."""
    notices: list[str] = field(default_factory=list)
    typed: str = ""
    """Feedback that has not been applied, and so stays in its box."""
    last_move: tuple[str, Move] | None = None
    """With the turn of the page that it came from."""


class Chatting:
    """A chat, which runs on the portal's thread, and the state of each text's page."""

    def __init__(self, chat: FairChat, portal: BlockingPortal) -> None:
        self.chat = chat
        self._portal = portal
        self._states: dict[str, PageState] = {}
        self._in_order = asyncio.Lock()
        self._jobs: list[Future[None]] = []

    def state(self, text: str) -> PageState:
        return self._states.setdefault(text, PageState())

    def show(self, text: str) -> PageState:
        """The text's page: up to date, unless another move is under way."""
        state, is_idle = self.state(text), all(job.done() for job in self._jobs)
        if is_idle or not (state.showing or state.working):
            self._start(state, "Reading the text", partial(self._refresh, text))
        return state

    def play(self, text: str, turn: str, move: Move) -> None:
        state = self.state(text)
        if not state.working:
            state.notices.clear()
        if state.last_move == (turn, move):
            state.notices.append("That move was sent twice, and made once.")
            return
        state.last_move, state.typed = (turn, move), move.feedback or state.typed
        doing = (
            f"Reading \u201c{move.feedback}\u201d"
            if move.feedback
            else ", ".join(map(str, move.instructions))
        )
        self._start(state, doing or _NEEDS_THE_PAGE[move.action], partial(self._play, text, turn, move))

    def close(self) -> None:
        for job in wait(self._jobs, _LAST_WAIT).not_done:
            job.cancel()

    def _start(self, state: PageState, doing: str, work: Callable[[], Awaitable[None]]) -> None:
        async def job() -> None:
            try:
                async with self._in_order:
                    await work()
            except EvenhandError as error:
                state.notices, state.last_move = list(dict.fromkeys([*state.notices, str(error)])), None
            finally:
                state.working.remove(doing)

        state.working.append(doing)
        self._jobs = [*(job for job in self._jobs if not job.done()), self._portal.start_task_soon(job)]
        for done in wait(self._jobs[-1:], _PATIENCE).done:
            done.result()

    async def _refresh(self, text: str) -> None:
        self.state(text).showing = await self.chat.show(text)

    async def _play(self, text: str, turn: str, move: Move) -> None:
        state = self.state(text)
        if move.action in _NEEDS_THE_PAGE and str((await self.chat.show(text)).turn) != turn:
            name = _NEEDS_THE_PAGE[move.action]
            state.notices.append(
                f"The dialogue had moved on, so \u201c{name}\u201d was not applied. Press it again."
            )
            await self._refresh(text)
            return
        state.showing = after = await self.chat.play(text, move)
        if move.action == "done":
            del self._states[text]
        elif move.feedback and state.typed == move.feedback and not after.question:
            state.typed = ""
        if len(state.working) > 1:  # The next move would wipe these before the page has shown them.
            state.notices += filter(None, [after.question, describe_missing(after)])


def describe_missing(showing: Showing) -> str:
    words = ", ".join(f"\u201c{word}\u201d" for word in showing.missing)
    return words and f"The text has no {words}. The rest of the feedback was applied."
