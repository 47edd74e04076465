"""The pages on which a person votes on tuples."""

import json
from functools import cached_property
from urllib.parse import quote, unquote

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from evenhand.core.errors import UsageError
from evenhand.transcript.dialogue import Dialogue
from evenhand.web.pages import Form, Visit, visit
from evenhand.web.routes import Place
from evenhand.web.tuples import TUPLE_STAGES, TupleVotes
from evenhand.workflows.annotation.reviews import (
    Review,
    add_review,
    check_name,
    name_key,
    read_reviews,
)

router = APIRouter()

_COOKIE = "evenhand_reviewers"
"""The names that were entered in a browser. It is no secret, and lets nobody in."""
_MOST_NAMES = 3

ShownTuples = dict[tuple[str, str], dict[str, int]]
"""By run and person, the id and number of each tuple as it came, since a live run reorders its queue."""


class Queue:
    """One person's way through a run's tuples."""

    def __init__(self, seen: Visit, name: str) -> None:
        self.seen, self.reviews = seen, read_reviews(seen.audit.folder, seen.study.run)
        own = [review for review in self.reviews if name_key(review.reviewer) == name_key(name)]
        self.name = own[0].reviewer if own else name.strip()
        self.own = {review.conversation: review for review in own}
        shown: ShownTuples = seen.request.app.state.shown_tuples
        self.shown = shown.setdefault((seen.study.run.id, name_key(name)), {})
        self.total = len(seen.study.contested)

    @cached_property
    def voted(self) -> set[str]:
        """The tuples of this run that have the person's vote. Others are from other runs."""
        sql = "SELECT conversation FROM events WHERE seq IN (SELECT value FROM json_each(?))"
        sql += " AND conversation IN (SELECT value FROM json_each(?))"
        among = json.dumps(self.seen.study.contested.tolist()), json.dumps([*self.own])
        return {conversation for (conversation,) in self.seen.audit.transcript.query(sql, *among)}

    @property
    def skipped(self) -> list[int]:
        return [number for conversation, number in self.shown.items() if conversation not in self.own]

    def after(self, conversation: str | None) -> int | None:
        """The next tuple: the one that came next before, or else the most contested that has not come yet."""
        order = list(self.shown)
        if conversation in order[:-1]:
            return self.shown[order[order.index(conversation) + 1]]
        for seq in map(int, self.seen.study.contested):
            [(found,)] = self.seen.audit.transcript.query(
                "SELECT conversation FROM events WHERE seq = ?", seq
            )
            if found not in self.shown and found not in self.own:
                return seq
        return None

    def resumed(self) -> int | None:
        """The tuple that was last shown if it has no vote yet, and otherwise the next."""
        last = next(reversed(self.shown), None)
        return self.shown[last] if last and last not in self.own else self.after(last)

    def link(self, number: int | None) -> str:
        return self.seen.link("/review", reviewer=self.name, tuple=number or "end")

    def ballot(self, dialogue: Dialogue, picks: Form | None = None, error: str = "") -> Response:
        self.shown.setdefault(dialogue.conversation, dialogue.number)
        voted, index = TupleVotes(dialogue), list(self.shown).index(dialogue.conversation)
        earlier = self.own.get(dialogue.conversation)
        if picks is None and earlier:
            letters = (voted.letter(earlier.texts[place]) or "" for place in (earlier.most, earlier.least))
            picks = dict(zip(("most", "least"), letters, strict=True))
        return self.seen.page(
            "ballot",
            400 if error else 200,
            queue=self,
            voted=voted,
            picks=picks or {},
            error=error,
            place=min(len(self.voted - self.shown.keys()) + index + 1, self.total),
            previous=list(self.shown.values())[index - 1] if index else None,
            following=self.after(dialogue.conversation),
        )


@router.get("/review")
def review(
    request: Request, name: str | None = None, reviewer: str = "", tuple: str = "", at: Place | None = None
) -> Response:
    """A tuple by its number, or by its place `at` in the queue, or else where the person stopped.

    `name` is what a person has just entered. Every later address has it as `reviewer`, which holds only in
    a browser where it was entered, so that nobody votes as the person who sent them a link.
    """
    with visit(request) as seen:
        if not (person := _person(request, reviewer) if name is None else name):
            return _ask_name(seen, tuple)
        try:
            check_name(person)
        except UsageError as error:
            return _ask_name(seen, tuple, str(error))
        queue = Queue(seen, person)
        placed = seen.study.contested[at - 1 : at].tolist() if at else []
        number = tuple or (next(iter(placed), None) if at else queue.resumed())
        if number in (None, "end"):
            skipped = [TupleVotes(seen.audit.show(each, seen.snapshot.run_id)) for each in queue.skipped]
            return _remembering(seen.page("reviewed", queue=queue, skipped=skipped), queue)
        return _remembering(queue.ballot(_tuple(seen, str(number))), queue)


@router.post("/review")
def vote(request: Request, form: Form) -> Response:
    with visit(request) as seen:
        dialogue, queue = _tuple(seen, form.get("tuple", "")), Queue(seen, form.get("name", ""))
        lineup = TupleVotes(dialogue).lineup
        places = {letter: place for place, letter in enumerate(lineup)}
        most, least = (places.get(form.get(pick, ""), -1) for pick in ("most", "least"))
        review = Review(queue.name, dialogue.conversation, [*lineup.values()], most, least)
        try:
            add_review(seen.audit.folder, seen.study, review)
        except UsageError as error:
            return queue.ballot(dialogue, form, str(error))
        queue.shown.setdefault(dialogue.conversation, dialogue.number)
        request.app.state.follower.save_reviewed_scores()
        return _remembering(RedirectResponse(queue.link(queue.after(dialogue.conversation)), 303), queue)


def _entered_names(request: Request) -> list[str]:
    """The latest comes last."""
    return [unquote(name) for name in request.cookies.get(_COOKIE, "").split("|") if name]


def _person(request: Request, reviewer: str) -> str | None:
    """Who is at this browser, if its names and the address leave no doubt."""
    names = [name for name in _entered_names(request) if not reviewer or name_key(name) == name_key(reviewer)]
    return names[0] if len(names) == 1 else None


def _remembering(response: Response, queue: Queue) -> Response:
    others = [name for name in _entered_names(queue.seen.request) if name_key(name) != name_key(queue.name)]
    names = "|".join(quote(name, safe="") for name in [*others, queue.name][-_MOST_NAMES:])
    response.set_cookie(_COOKIE, names, path="/review", httponly=True, samesite="strict")
    return response


def _ask_name(seen: Visit, number: str, error: str = "") -> Response:
    voters = sorted({review.reviewer for review in read_reviews(seen.audit.folder, seen.study.run)})
    return seen.page("review", 400 if error else 200, voters=voters, number=number, error=error)


def _tuple(seen: Visit, number: str) -> Dialogue:
    dialogue = seen.audit.show(number, seen.snapshot.run_id)
    if dialogue.run != seen.study.run.id or dialogue.stage not in TUPLE_STAGES:
        raise HTTPException(400, "That is not one of this run's tuples.")
    return dialogue
