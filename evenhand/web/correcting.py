"""The page on which a person corrects a classifier's reasons."""

from typing import Any

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from evenhand.agents.feedback.marker import Instruction
from evenhand.core.errors import UsageError
from evenhand.explainers.words import words_of
from evenhand.protocols.correcting import Move
from evenhand.web.chatting import Chatting, describe_missing
from evenhand.web.pages import Form, Visit, visit
from evenhand.workflows.fairness import FairChat

_LONGEST_TEXT, _LONGEST_FEEDBACK = 5000, 1000
"""In characters. The text is part of the page's address."""
router = APIRouter()


@router.get("/fair")
def dialogue(request: Request, text: str = "") -> Response:
    with visit(request) as seen:
        if not text.strip():
            return _page(seen)
        if error := _fault_of(text):
            return _page(seen, typed=text, error=error)
        text = _as_recorded(seen, text)
        state = _chatting(seen).show(text)
        showing, working = state.showing, [*state.working]
        news = [showing.question, describe_missing(showing)] if showing and not working else []
        notices = list(dict.fromkeys(filter(None, [*state.notices, *news])))
        return _page(seen, text=text, showing=showing, working=working, notices=notices, typed=state.typed)


@router.post("/fair")
def play(request: Request, form: Form) -> Response:
    with visit(request) as seen:
        chatting, text, action = _chatting(seen), form.get("text", ""), form.get("action")
        if error := _fault_of(text):
            return _page(seen, 200 if action == "open" else 400, typed=text, error=error)
        text = _as_recorded(seen, text)
        state = chatting.state(text)
        try:
            if action != "open":
                chatting.play(text, form.get("turn", ""), _move(chatting.chat, form))
        except UsageError as error:
            state.notices, state.typed = [str(error)], form.get("feedback", "")
        has_ended = action == "done" and not state.notices
        return RedirectResponse(seen.link("/fair", text="" if has_ended else text), 303)


@router.post("/fair/rules")
def delete_rule(request: Request, form: Form) -> Response:
    if not form.get("delete", "").isdecimal():
        raise HTTPException(400, "Say which rule to delete.")
    with visit(request) as seen:
        rules = _chatting(seen).chat.rules
        rules.delete(*{rule.id for rule in rules} & {int(form["delete"])})  # Another tab may have done it.
        return RedirectResponse(seen.link("/fair", text=form.get("text")), 303)


def _chatting(seen: Visit) -> Chatting:
    chatting = seen.request.app.state.chatting
    if not isinstance(chatting, Chatting):
        raise HTTPException(404, "Start the viewer with --classifier to correct its reasons.")
    return chatting


def _page(seen: Visit, status: int = 200, **values: Any) -> Response:
    chat = _chatting(seen).chat
    blank: dict[str, Any] = {
        "text": "",
        "showing": None,
        "working": [],
        "notices": [],
        "typed": "",
        "error": "",
    }
    values |= {
        "setup": chat.setup,
        "rules": [*chat.rules],
        "texts": chat.open_texts(),
    }
    is_here = any(run.id == chat.run_id for run in seen.snapshot.runs)  # It may record in another folder.
    return (seen.of_run(chat.run_id) if is_here else seen).page("fair", status, **blank | values)


def _as_recorded(seen: Visit, text: str) -> str:
    """A text as its open dialogue has it. Spacing is disregarded, since forms change line ends."""
    texts = _chatting(seen).chat.open_texts()
    return next((each for each in texts if each.split() == text.split()), " ".join(text.split()))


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
    feedback = form.get("feedback", "")
    if not feedback.strip():
        raise UsageError("Type some feedback, or click a word.")
    if len(feedback) > _LONGEST_FEEDBACK:
        raise UsageError(f"Feedback can have {_LONGEST_FEEDBACK:,} characters; send it in parts.")
    return Move(action="feedback", feedback=feedback, manner=manner)
