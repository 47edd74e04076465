"""The page on which a person corrects a classifier's reasons."""

from dataclasses import dataclass
from typing import Any

from anyio.from_thread import BlockingPortal
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from evenhand.agents.feedback.marker import Instruction
from evenhand.protocols.correcting import Move, Showing
from evenhand.web.pages import Form, link, page, visit
from evenhand.workflows.fairness import FairChat

router = APIRouter()


@dataclass(frozen=True)
class Chatting:
    """A chat, and a portal through which a page's thread calls it."""

    chat: FairChat
    portal: BlockingPortal

    @staticmethod
    def of(request: Request) -> "Chatting":
        if not isinstance(chatting := request.app.state.chatting, Chatting):
            raise HTTPException(404, "Start the viewer with --classifier to correct its reasons.")
        return chatting

    def show(self, text: str) -> Showing:
        """The dialogue about a text. Spacing is disregarded, since forms change line ends."""
        alike = (each for each in self.portal.call(self.chat.texts) if each.split() == text.split())
        return self.portal.call(self.chat.show, next(alike, " ".join(text.split())))


@router.get("/fair")
def dialogue(request: Request, text: str = "") -> Response:
    chatting = Chatting.of(request)
    chat, showing = chatting.chat, chatting.show(text) if text.strip() else None
    values: dict[str, Any] = {
        "setup": chat.setup,
        "rules": list(chat.rules),
        "texts": chatting.portal.call(chat.texts),
    }
    with visit(request) as seen:
        return page(request, "fair", snapshot=seen.snapshot, showing=showing, **values)


@router.post("/fair")
def play(request: Request, form: Form) -> Response:
    chatting = Chatting.of(request)
    chat, showing = chatting.chat, chatting.show(form.get("text", ""))
    text, action = showing.reasons.text, form.get("action")
    if form.get("turn") == str(showing.turn):  # Or it is a double click, or a tab left behind.
        if action == "keep":
            chat.rules.add(showing.instructions)
        else:
            chatting.portal.call(chat.play, text, _move(chat, form))
    return RedirectResponse(link(request, "/fair", text="" if action == "done" else text), 303)


@router.post("/fair/rules")
def delete_rule(request: Request, form: Form) -> Response:
    if not form.get("delete", "").isdecimal():
        raise HTTPException(400, "Say which rule to delete.")
    Chatting.of(request).chat.rules.delete(int(form["delete"]))
    return RedirectResponse(link(request, "/fair", text=form.get("text")), 303)


def _move(chat: FairChat, form: dict[str, str]) -> Move:
    given: dict[str, Any] = {name: form[name] for name in ("update", "alpha") if name in form}
    manner = chat.setup.check_manner({**given, "constrained": "constrained" in form})
    if target := form.get("High") or form.get("Low"):
        instruction = Instruction(target=target, mark="High" if "High" in form else "Low")
        return Move(action="mark", instructions=(instruction,), manner=manner)
    if form.get("action") in ("undo", "done"):
        return Move(action="undo" if form["action"] == "undo" else "done", manner=manner)
    if not form.get("feedback", "").strip():
        raise HTTPException(400, "Type some feedback, or click a word.")
    return Move(action="feedback", feedback=form["feedback"], manner=manner)
