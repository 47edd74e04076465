"""Putting the methods paragraph together, with its appendix and references."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from evenhand.audit.columns import read_column
from evenhand.audit.findings import read_findings
from evenhand.audit.methods.column import describe_column
from evenhand.audit.methods.conduct import Conduct, other_runs, refusals
from evenhand.audit.methods.design import dates, design
from evenhand.audit.methods.results import results
from evenhand.core.markdown import block, inline, table
from evenhand.protocols.annotation.all_vote import all_vote
from evenhand.protocols.annotation.defaults import defaults_of, name_of
from evenhand.runs.spending import dollars
from evenhand.transcript import Transcript
from evenhand.transcript.integrity import cited_digest
from evenhand.transcript.records import ModelUse, RecordedRun
from evenhand.workflows.annotation.study import Study

_REFERENCES = {
    "Angelopoulos": "Angelopoulos, A. N., Duchi, J. C. and Zrnic, T. (2023). PPI++: Efficient "
    "Prediction-Powered Inference. arXiv:2311.01453.",
    "Calderon": "Calderon, N., Reichart, R. and Dror, R. (2025). The Alternative Annotator Test for "
    "LLM-as-a-Judge: How to Statistically Justify Replacing Human Annotators with LLMs. ACL 2025.",
    "Egami": "Egami, N., Hinck, M., Stewart, B. M. and Wei, H. (2023). Using Imperfect Surrogates for "
    "Downstream Inference: Design-based Supervised Learning for Social Science Applications of Large "
    "Language Models. NeurIPS 2023.",
    "Gu et al.": "Gu, H., Ma, J., Qin, Y. and Hu, L. (2025). UMAD: Enhancing LLM Debiasing via Multi-Agent "
    "Debate and Token-Level Bias Interpretation. CCL 2025.",
    "Kiritchenko": "Kiritchenko, S. and Mohammad, S. M. (2017). Best-Worst Scaling More Reliable than "
    "Rating Scales: A Case Study on Sentiment Intensity Annotation. ACL 2017.",
    "Louviere et al.": "Louviere, J. J., Flynn, T. N. and Marley, A. A. J. (2015). Best-Worst Scaling: "
    "Theory, Methods and Applications. Cambridge University Press.",
    "Marley and": "Marley, A. A. J. and Louviere, J. J. (2005). Some probabilistic models of best, worst, "
    "and best-worst choices. Journal of Mathematical Psychology, 49(6).",
    "Orme": "Orme, B. (2009). MaxDiff Analysis: Simple Counting, Individual-Level Logit, and HB. "
    "Sawtooth Software.",
}


def write_methods(transcript: Transcript, column: str | None = None) -> str:
    """For an annotation or, with a `column` or no annotation, for one column of any workflow."""
    if column is not None or not transcript.conclusion("annotate"):
        found = read_column(transcript, column)
        if found.run.workflow != "annotate":
            sentences = [
                *describe_column(found, _uses(transcript, found.run)),
                *other_runs(transcript, found.run),
            ]
            return _write(transcript, found.run, sentences, found.run.settings)
    study, conclusion = Study.published(transcript)
    summary, run = study.summary, study.run
    assert summary is not None
    uses, conduct = _uses(transcript, run), Conduct.read(transcript, conclusion)
    sentences = [
        *design(study, summary, uses, transcript, conduct),
        *refusals(conduct),
        *results(study, summary, uses),
        *other_runs(transcript, run),
    ]
    lost = [(text.id, text.cause) for text in summary.lost_texts]
    last = ["### Texts without a score", table(["Id", "Cause"], lost)] if lost else []
    return _write(transcript, run, sentences, _settings(run, conduct), last)


def _uses(transcript: Transcript, run: RecordedRun) -> list[ModelUse]:
    return [use for use in transcript.usage(run.id) if use.version is not None]


def _write(
    transcript: Transcript,
    run: RecordedRun,
    sentences: list[str],
    given: dict[str, Any],
    last_sections: Sequence[str] = (),
) -> str:
    uses, events = _uses(transcript, run), transcript.last()[0]
    analyses = read_findings(transcript, run.id)
    sentences += (inline(each.methods) for each in analyses)
    digest = cited_digest(transcript)
    covered = "transcript has" if digest == transcript.last()[1] else "transcript and the analyses have"
    paragraph = " ".join([*sentences, f"The {covered} the digest `{digest}`."])
    models = [
        (*use[:3], f"{use.calls:,}", dates([use]), f"{use.tokens:,}", dollars(use.cost)) for use in uses
    ]
    settings = {
        "version": run.version,
        "run": run.id,
        "seed": run.seed,
        "events": events,
        **given,
    }
    sections = [
        "## Methods",
        paragraph,
        "## Appendix",
        "### Models",
        table(["Agent", "Asked for", "Provider's version", "Calls", "Dates (UTC)", "Tokens", "Cost"], models),
        *(["### Codebook", block(run.settings["codebook"])] if "codebook" in run.settings else []),
        "### Settings",
        block(json.dumps(settings, indent=2, ensure_ascii=False)),
        "### Prompts",
        *_prompts(transcript, run.id),
    ]
    for each in analyses:
        sections += [inline(each.lead)] if each.lead else []
        for title, header, *rows in each.tables:
            sections += [f"### {inline(*title)}", table(header, rows)]
        sections += map(inline, each.notes)
    sections += last_sections
    cited = (f"- {reference}" for name, reference in _REFERENCES.items() if name in paragraph)
    references = "\n".join(cited)
    return "\n\n".join([*sections, *(["### References", references] if references else [])])


def _settings(run: RecordedRun, conduct: Conduct) -> dict[str, Any]:
    """A run's settings as its user would give them, without a judge that was never heard."""
    settings = dict(run.settings)
    if settings["protocol"] == name_of(all_vote):
        settings |= {"protocol": defaults_of(all_vote).counts_like, "all_vote": True}
    if settings["judge"]["name"] not in conduct.speakers:
        del settings["judge"]
    return settings


def _prompts(transcript: Transcript, run: str) -> Iterator[str]:
    """The first request of each kind. A debate's later rounds differ only in that they quote votes."""
    kinds: dict[str, tuple[list[str], dict[str, Any]]] = {}
    for agent, quotes_votes, request in transcript.first_requests(run, "<votes>"):
        shape = json.dumps(
            [request["messages"][:-1] or agent, request.get("answers"), request.get("sampling"), quotes_votes]
        )
        kinds.setdefault(shape, ([], request))[0].append(agent)
    for agents, request in kinds.values():
        turns = [f"[{turn['role']}]\n{turn.get('content')}" for turn in request["messages"]]
        extras = [
            f"[{name}]\n{json.dumps(request[name], ensure_ascii=False)}"
            for name in ("answers", "sampling", "schema")
            if name in request
        ]
        yield f"A call of {inline(', '.join(agents))}:"
        yield block("\n\n".join([*turns, *extras]))
