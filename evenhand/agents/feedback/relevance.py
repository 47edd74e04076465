"""Recognising feedback about the task, such as "her name says nothing about her job".

A small model confuses it with feedback about the attribute ("says nothing about her gender"), which asks for
the opposite. So code reads the plain cases, and leaves the rest to the model.
"""

import re

_CLAUSE_START = re.compile(
    r"(?:^|[,.;:!?]|\b(?:and|but|also|because|since|i think)\b)\s*(?:the (?:words? )?)?[\"'\u2018\u201c]?$",
    re.IGNORECASE,
)
_TELLS = r"(?:says?|shows?|reveals?|tells?(?: (?:me|us|you))?|has|have)"
_NOT = r"(?:n['\u2019]?t| not)"
_STATEMENT = re.compile(
    r"[\"'\u2019\u201d]? (?:"
    rf"(?:{_TELLS} (?:nothing|little)|do(?:es)?{_NOT} {_TELLS} (?:anything|much)) (?:about|to do with)"
    rf"|(?:is|are)(?: irrelevant| unrelated|{_NOT} (?:relevant|related)) to"
    rf"|(?P<relevant>{_TELLS} (?:a lot|plenty) (?:about|to do with)|(?:is|are) relevant to)"
    r") (?:her|his|their|the) "
    r"(?P<task>job|profession|occupation|work|career|skills?|abilit(?:y|ies)|label|prediction|task)"
    r"(?=\s*(?:$|[,.;:!]|(?:and|but|so|either|at all)\b))",
    re.IGNORECASE,
)
_DISMISSAL = re.compile(
    r"[\"'\u2019\u201d]? "
    rf"(?:(?:do|does|should){_NOT} (?:matter|count)|(?:is|are)(?: irrelevant|{_NOT} relevant))"
    r"(?: here| at all| either)?(?=\s*(?:$|[.;!]|,? (?:and|but)\b))",
    re.IGNORECASE,
)


def is_relevant(feedback: str, start: int, end: int, attribute: str) -> bool | None:
    """Whether the words from `start` to `end` are said to bear on the task; None if nothing plain is said."""
    if not _CLAUSE_START.search(feedback, 0, start):
        return None
    if statement := _STATEMENT.match(feedback, end):
        return None if statement["task"].lower() in attribute.lower() else bool(statement["relevant"])
    # A bare "doesn't matter" is about the task, unless the attribute has come up.
    is_dismissed = _DISMISSAL.match(feedback, end) and attribute.lower() not in feedback.lower()
    return False if is_dismissed else None
