"""A chat's moves, made one after another in the background so that no page waits for a slow parser."""

import asyncio
import secrets
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from anyio.from_thread import BlockingPortal

from evenhand.agents.feedback.marker import Instruction
from evenhand.core.errors import EvenhandError
from evenhand.core.logs import get_logger
from evenhand.protocols.correcting import Move, Showing
from evenhand.workflows.fairness import FairChat
from evenhand.workflows.fairness.saved_moves import SavedMove, SavedMoves

_PATIENCE = 0.25
"""Seconds that a page waits for a move before it says that it is working."""
_LAST_WAIT = 5.0
"""Seconds that moves under way are given when the viewer stops."""
_NEEDS_THE_PAGE = {"undo": "Undo", "keep": "Keep as rules", "done": "Done"}
"""The moves whose meaning depends on what the person was looking at. Marks and feedback name their words."""


@dataclass(frozen=True)
class PageState:
    """What the page about one text shows."""

    showing: Showing | None = None
    queue: tuple[Move, ...] = ()
    """The moves that are yet to be made, in order."""
    is_loading: bool = False
    notices: tuple[str, ...] = ()
    unapplied: dict[str, str] = field(default_factory=dict)
    """Feedback that changed nothing, and why. It stays until it is sent again or dismissed."""
    last_sent: SavedMove | None = None
    has_ended: bool = False


class Chatting:
    """A chat, and the state of each text's page. Both change only on the portal's thread."""

    def __init__(self, chat: FairChat, portal: BlockingPortal) -> None:
        self.chat = chat
        self._portal = portal
        self._states: dict[str, PageState] = {}
        self._saved = SavedMoves(chat.folder, chat.run_id)
        self._in_order = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._task_of: dict[str, asyncio.Task[None]] = {}
        """By the id of its move."""
        for saved in self._saved.read():
            portal.call(self._enqueue, saved)

    def state(self, text: str) -> PageState:
        return self._states.get(text, PageState())

    def texts(self) -> list[str]:
        """Those that have had a page since the viewer started."""
        return list(self._states)

    def refresh(self, text: str) -> None:
        """Bring a text's page up to date, unless that would wait for another move."""
        self._portal.call(self._refresh, text)

    def play(self, text: str, move: Move, turn: str, after: str) -> None:
        """Save a move, and make it when its turn comes."""
        self._portal.call(self._accept, SavedMove(text=text, move=move, turn=turn, after=after))

    def refuse(self, text: str, feedback: str, why: str) -> None:
        self._portal.call(self._report, text, feedback, why)

    def cancel(self, text: str, move_id: str) -> None:
        self._portal.call(self._cancel, text, move_id)

    def dismiss(self, text: str, feedback: str) -> None:
        self._portal.call(self._dismiss, text, feedback)

    def close(self) -> None:
        self._portal.call(self._close)

    def _update(self, text: str, **changes: Any) -> None:
        self._states[text] = replace(self.state(text), **changes)

    def _report(self, text: str, feedback: str, why: str) -> None:
        state = self.state(text)
        if feedback.strip():
            self._update(text, unapplied=state.unapplied | {feedback: why})
        elif why not in state.notices:
            self._update(text, notices=(*state.notices, why))

    def _dismiss(self, text: str, feedback: str) -> None:
        unapplied = self.state(text).unapplied
        self._update(text, unapplied={each: why for each, why in unapplied.items() if each != feedback})

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _refresh(self, text: str) -> None:
        state = self.state(text)
        if not self._tasks or not (state.showing or state.queue or state.is_loading):
            self._update(text, is_loading=True, has_ended=False)
            await asyncio.wait([self._start(self._load(text))], timeout=_PATIENCE)

    async def _load(self, text: str) -> None:
        try:
            async with self._in_order:
                self._update(text, showing=await self.chat.show(text))
        except EvenhandError as error:
            self._report(text, "", str(error))
        finally:
            self._update(text, is_loading=False)

    async def _accept(self, sent: SavedMove) -> None:
        text, state = sent.text, self.state(sent.text)
        if not state.queue:
            self._update(text, notices=())
        if state.last_sent == sent:
            self._report(text, "", "That move was sent twice, and made once.")
            return
        move = sent.move.model_copy(update={"id": secrets.token_hex(8)})
        saved = sent.model_copy(update={"move": move})
        self._saved.add(saved)
        self._update(text, last_sent=sent)
        self._dismiss(text, move.feedback)
        self._enqueue(saved)
        await asyncio.wait([self._task_of[move.id]], timeout=_PATIENCE)

    def _enqueue(self, saved: SavedMove) -> None:
        self._update(saved.text, queue=(*self.state(saved.text).queue, saved.move), has_ended=False)
        self._task_of[saved.move.id] = self._start(self._make(saved))

    def _dequeue(self, text: str, move: Move) -> None:
        self._saved.remove(move.id)
        del self._task_of[move.id]
        self._update(text, queue=tuple(each for each in self.state(text).queue if each.id != move.id))

    async def _make(self, saved: SavedMove) -> None:
        """If this is cancelled because the viewer stops, the move stays saved."""
        async with self._in_order:
            try:
                problem = await self._play(saved)
            except EvenhandError as error:
                problem = str(error)
            except Exception as error:  # A bug must not leave the page working for ever.
                get_logger().error("A move raised an error", exc_info=error)
                problem = f"The move could not be made ({error!r})."
            if problem:
                self._report(saved.text, saved.move.feedback, problem)
                self._update(saved.text, last_sent=None)
            self._dequeue(saved.text, saved.move)

    async def _play(self, saved: SavedMove) -> str | None:
        """Make a move, or return why it changed nothing."""
        text, move = saved.text, saved.move
        before = await self.chat.show(text)
        self._update(text, showing=before)
        if self.chat.has_made(move):
            return None
        if objection := _objection(saved, before):
            return objection
        after = await self.chat.play(text, move)
        if move.action == "done":
            self._update(text, showing=None, notices=(), last_sent=None, has_ended=True)
            return None
        self._update(text, showing=after, has_ended=False)
        if remark := _remark(move, before, after):
            self._report(text, "", remark)
        return after.question

    async def _cancel(self, text: str, move_id: str) -> None:
        move = next((each for each in self.state(text).queue if each.id == move_id), None)
        if move is None or self.chat.has_made(move):
            self._report(text, "", "That move could no longer be cancelled.")
            return
        task = self._task_of[move_id]
        task.cancel()
        self._dequeue(text, move)
        self._update(text, last_sent=None)
        why = "It was cancelled." if move.feedback else f"\u201c{describe_move(move)}\u201d was cancelled."
        self._report(text, move.feedback, why)
        await asyncio.wait([task], timeout=_PATIENCE)

    async def _close(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_LAST_WAIT)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._task_of:
            get_logger().warning(
                f"Moves that were not yet made: {len(self._task_of)}. They are saved, "
                "and will be made when you run the same command again."
            )


def describe_move(move: Move) -> str:
    if move.feedback:
        return f"Reading \u201c{move.feedback}\u201d"
    return _NEEDS_THE_PAGE.get(move.action) or ", ".join(map(str, move.instructions))


def _objection(saved: SavedMove, now: Showing) -> str | None:
    """Why a move would not mean what the person meant by it."""
    name = _NEEDS_THE_PAGE.get(saved.move.action)
    if name is None:
        return None
    if not saved.after:
        why = "The dialogue had moved on" if saved.turn != str(now.turn) else None
    elif saved.after != now.move:
        why = "The move before it was not the last one made"
    else:
        why = "The move before it changed nothing" if now.question else None
    return why and f"{why}, so \u201c{name}\u201d was not applied. Press it again."


def _remark(move: Move, before: Showing, after: Showing) -> str | None:
    """What a move did that the cards do not show."""
    if after.question:
        return None
    if after.missing:
        words = ", ".join(f"\u201c{word}\u201d" for word in after.missing)
        return f"The text has no {words}. The rest of the feedback was applied."
    if move.action == "keep":
        return f"Kept as rules: {_listed(after.kept)}."
    if move.action != "undo":
        return None
    if before.last_keep:
        return (
            f"No longer kept as rules: {_listed(before.last_keep.added)}. The corrections still stand here."
        )
    ruled = [each for each in before.instructions if each in after.acted]
    return f"It was undone, but your rules still say: {_listed(ruled)}. Delete them below." if ruled else None


def _listed(instructions: Iterable[Instruction]) -> str:
    return ", ".join(map(str, instructions))
