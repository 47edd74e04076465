"""Copying what people added to a run, its reviews and its findings, under pseudonyms."""

import re
from pathlib import Path
from typing import Any

from evenhand.audit.publishing.events import Rewriter
from evenhand.corpus.table import folded
from evenhand.transcript import Transcript, findings
from evenhand.transcript.dialogue import strings
from evenhand.transcript.findings import Basis, RecordedFinding
from evenhand.workflows.annotation import reviews
from evenhand.workflows.annotation.study import Study

_ABOUT_NUMBERS = ("compare", "validate", "sample", "debates")
"""The kinds of finding that hold no text and no model's words."""
_IMPERSONAL = re.compile(r"(label|rating|score|gold|bias|biased|is_biased|coder)s?[_ ]?\d*", re.IGNORECASE)


def copy_reviews(source: Transcript, rewriter: Rewriter, draft: Path) -> int:
    """Copy each person's latest votes on the published annotation, and count the people."""
    folder = source.path.parent
    if not ((folder / reviews.FILE_NAME).exists() and source.conclusion("annotate")):
        return 0
    original, names = Study.published(source)[0], dict[str, str]()
    with Transcript(draft) as copy:
        study = Study.published(copy)[0]
    texts = dict(zip(original.corpus.texts, study.corpus.texts, strict=True))
    for review in reviews.read_reviews(folder, original.run):
        if texts.keys() >= set(review.texts):
            name = names.setdefault(review.reviewer, f"Reviewer {len(names) + 1}")
            talk, shown = rewriter.salted(review.conversation), [texts[text] for text in review.texts]
            reviews.add_review(draft, study, review._replace(reviewer=name, conversation=talk, texts=shown))
    return len(names)


def publishable(source: Transcript, dropped: set[str]) -> list[RecordedFinding]:
    """The findings about the published results that rest on no dropped column."""
    names = set(map(folded, dropped))
    return [
        each
        for each in findings.recorded(source.path.parent)
        if each.kind in _ABOUT_NUMBERS
        and each.basis.workflow
        and each.basis.is_published(source)
        and names.isdisjoint(map(folded, [*strings(each.options), *_coders(each)]))
    ]


def copy_findings(chosen: list[RecordedFinding], rewriter: Rewriter, copy: Transcript) -> None:
    """Record findings beside the copy, and write their files."""
    folder = copy.path.parent
    coders = dict.fromkeys(name for each in chosen for name in _coders(each))
    personal = [name for name in coders if not _IMPERSONAL.fullmatch(name)]
    for finding in chosen:
        fields = finding.model_dump(exclude={"basis"})
        for number, name in sorted(enumerate(personal, 1), key=lambda pair: -len(pair[1])):
            fields = _renamed(fields, _spellings(name), f"Coder {number}")
        fields = rewriter.redactor.cleaned(fields) | {"events": copy.last()[0], "at": int(finding.at)}
        published = RecordedFinding(**fields, basis=Basis.published(copy, finding.basis.workflow or ""))
        findings.append(folder, published)
        for name, content in published.files.items() if published.in_folder else ():
            (folder / name).write_text(content, "utf-8", "replace", newline="")


def _coders(finding: RecordedFinding) -> list[str]:
    labels = finding.inputs.get("labels", {})
    return [*labels.get("reading", {}).get("columns", ()), *labels.get("coders", ())]


def _spellings(name: str) -> re.Pattern[str]:
    """A name as it stands in plain text, in Markdown and in JSON."""
    letters = (rf"(?:\\?{re.escape(letter)}|\\u{ord(letter):04x})" for letter in name)
    return re.compile(rf"(?<!\w){''.join(letters)}(?!\w)")


def _renamed(value: Any, name: re.Pattern[str], pseudonym: str) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(part, name, pseudonym) for key, part in value.items()}
    if isinstance(value, list):
        return [_renamed(part, name, pseudonym) for part in value]
    return name.sub(pseudonym, value) if isinstance(value, str) else value
