"""The page on which a person corrects a classifier's reasons."""

import shlex
from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from evenhand.agents.feedback.marker import Instruction
from evenhand.core.errors import UsageError
from evenhand.explainers.words import words_of
from evenhand.protocols.correcting import Move
from evenhand.web.chatting import Chatting, PageState, describe_move
from evenhand.web.pages import Form, link, page, visit
from evenhand.workflows.fairness import FairChat

_LONGEST_TEXT, _LONGEST_FEEDBACK = 5000, 1000
"""In characters. The text is part of the page's address."""
router = APIRouter()


@router.get("/fair")
def dialogue(request: Request, text: str = "", in_place: bool = False) -> Response:
    chatting = _chatting(request)
    if not text.strip():
        return _page(request)
    if error := _fault_of(text):
        return _page(request, typed=text, error=error)
    text = _as_recorded(chatting, text)
    if not (in_place and text in chatting.texts()):
        chatting.refresh(text)
    state = chatting.state(text)
    if state.has_ended and not state.queue:
        return RedirectResponse(_link(request, ""), 303)
    return _page(request, text=text, state=state)


@router.post("/fair")
def play(request: Request, form: Form) -> Response:
    chatting, text, action = _chatting(request), form.get("text", ""), form.get("action")
    if error := _fault_of(text):
        return _page(request, 200 if action == "open" else 400, typed=text, error=error)
    text = _as_recorded(chatting, text)
    if "cancel" in form:
        chatting.cancel(text, form["cancel"])
    elif "dismiss" in form:
        chatting.dismiss(text, form["dismiss"])
    elif action != "open":
        try:
            chatting.play(text, _move(chatting.chat, form), form.get("turn", ""), form.get("after", ""))
        except UsageError as error:
            chatting.refuse(text, _feedback(form), str(error))
    return RedirectResponse(
        _link(request, "" if action == "done" and chatting.state(text).has_ended else text), 303
    )


@router.post("/fair/rules")
def delete_rule(request: Request, form: Form) -> Response:
    if not form.get("delete", "").isdecimal():
        raise HTTPException(400, "Say which rule to delete.")
    chatting, text = _chatting(request), form.get("text", "")
    rules = chatting.chat.rules
    rules.delete(*{rule.id for rule in rules} & {int(form["delete"])})  # Another tab may have done it.
    if not _fault_of(text):
        chatting.refresh(_as_recorded(chatting, text))
    return RedirectResponse(_link(request, text), 303)


def _chatting(request: Request) -> Chatting:
    chatting = request.app.state.chatting
    if not isinstance(chatting, Chatting):
        raise HTTPException(404, "Start the viewer with --classifier to correct its reasons.")
    return chatting


def _link(request: Request, text: str) -> str:
    return link(request, None, "/fair", text=text, in_place=text and request.query_params.get("in_place"))


def _page(request: Request, status: int = 200, **values: Any) -> Response:
    chat = _chatting(request).chat
    values = {"text": "", "state": PageState(), "typed": "", "error": ""} | values
    values |= {
        "setup": chat.setup,
        "rules": [*chat.rules],
        "texts": [] if values["text"] else chat.open_texts(),
        "command": shlex.join(chat.predict_command()),
        "describe_move": describe_move,
    }
    if "in_place" in request.query_params:  # The header stays, and reading the run for it grows with the run.
        return page(request, "fair", status, snapshot=None, **values)
    with visit(request) as seen:
        is_here = any(run.id == chat.run_id for run in seen.snapshot.runs)  # It may record in another folder.
        return (seen.of_run(chat.run_id) if is_here else seen).page("fair", status, **values)


def _as_recorded(chatting: Chatting, text: str) -> str:
    """A text as its open dialogue has it. Spacing is disregarded, since forms change line ends."""
    for texts in (chatting.texts, chatting.chat.open_texts):  # The second reads the whole transcript.
        if found := next((each for each in texts() if each.split() == text.split()), None):
            return found
    return " ".join(text.split())


def _fault_of(text: str) -> str:
    if len(" ".join(text.split())) > _LONGEST_TEXT:
        return (
            f"This text has {len(text):,} characters, and the page takes {_LONGEST_TEXT:,}. Nothing was cut: "
            "shorten it, or use `evenhand fair chat`."
        )
    return "" if words_of(text) else "The text has no word; give a sentence or more."


def _move(chat: FairChat, form: dict[str, str]) -> Move:
    given: dict[str, Any] = {name: form[name] for name in ("update", "alpha") if name in form}
    manner = chat.setup.check_manner({**given, "constrained": "constrained" in form})
    if target := form.get("High") or form.get("Low"):
        instruction = Instruction(target=target, mark="High" if "High" in form else "Low")
        return Move(action="mark", instructions=(instruction,), manner=manner)
    if form.get("action") in ("undo", "keep", "done"):
        return Move.model_validate({"action": form["action"], "manner": manner})
    feedback = _feedback(form)
    if not feedback.strip():
        raise UsageError("Type some feedback, or click a word.")
    if len(feedback) > _LONGEST_FEEDBACK:
        raise UsageError(f"Feedback can have {_LONGEST_FEEDBACK:,} characters; send it in parts.")
    return Move(action="feedback", feedback=feedback, manner=manner)


def _feedback(form: dict[str, str]) -> str:
    """What was sent as feedback. With a click on a word or a button, what is in the box was not."""
    is_click = any(name in form for name in ("High", "Low", "action"))
    return "" if is_click else form.get("again") or form.get("feedback", "")
