"""`audit methods`: what a paper should say about an annotation, from its transcript and its findings."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from evenhand.agents.kinds import describe
from evenhand.audit.findings import read_findings
from evenhand.core.markdown import block, inline, table
from evenhand.protocols.annotation.registry import recorded_defaults
from evenhand.runs.spending import dollars, total_cost
from evenhand.transcript import Transcript
from evenhand.transcript.records import ModelUse
from evenhand.workflows.annotation.changes import listed
from evenhand.workflows.annotation.study import Study
from evenhand.workflows.annotation.summary import Screening, Summary
from evenhand.workflows.annotation.trust import Trust

_ESTIMATORS = {
    "model": "estimated under one measurement model{parts}, and mapped to the scale of count scores",
    "count": "the share of votes in which it was picked as {most}, less the share as least (Orme, 2009)",
    "mle": "estimated under a sequential best-worst logit model (Marley and Louviere, 2005) with a "
    "Gaussian prior, and mapped to the scale of count scores",
}
_REFERENCES = {
    "Angelopoulos": "Angelopoulos, A. N., Duchi, J. C. and Zrnic, T. (2023). PPI++: Efficient "
    "Prediction-Powered Inference. arXiv:2311.01453.",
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


def write_methods(transcript: Transcript) -> str:
    study, _ = Study.published(transcript)
    summary, run = study.summary, study.run
    assert summary is not None
    uses = [use for use in transcript.usage(run.id) if use.version is not None]
    events, digest = transcript.last()
    sentences = [*_design(study, summary, uses, transcript), *_findings(study, summary, uses)]
    analyses = read_findings(transcript, run.id)
    sentences += (inline(each.methods) for each in analyses)
    paragraph = " ".join([*sentences, f"The transcript has the digest `{digest}`."])
    models = [
        (*use[:3], f"{use.calls:,}", _dates([use]), f"{use.tokens:,}", dollars(use.cost)) for use in uses
    ]
    settings = {"version": run.version, "run": run.id, "seed": run.seed, "events": events, **run.settings}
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
        for title, header, *rows in each.tables:
            sections += [f"### {inline(*title)}", table(header, rows)]
        sections += map(inline, each.notes)
    if summary.lost_texts:
        lost = [(text.id, text.cause) for text in summary.lost_texts]
        sections += ["### Texts without a score", table(["Id", "Cause"], lost)]
    cited = (f"- {reference}" for name, reference in _REFERENCES.items() if name in paragraph)
    return "\n\n".join([*sections, "### References", "\n".join(cited)])


def _design(study: Study, summary: Summary, uses: list[ModelUse], transcript: Transcript) -> Iterator[str]:
    run, settings = study.run, study.run.settings
    unit = "sentences" if study.scorer.is_split else "texts"
    models = ", ".join(dict.fromkeys(inline(use.version or use.model) for use in uses)) or "no model"
    # Those that took part: under `direct`, for one, seats that share a model rate once.
    seats = len(set(study.scorer.referees) & {*study.pool.solo, *study.pool.referees})
    yield (
        f"We scored {summary.rows_scored:,} {unit} for {inline(describe(settings['bias']))}. "
        f"We used Evenhand {inline(run.version)}, which builds on Gu et al. (2025), with {seats} "
        f"referee{'s' * (seats != 1)} ({models}){f', called {_dates(uses)}' if uses else ''}."
    )
    yield from _study(settings)
    most = "highest" if "task" in settings else "most biased"
    if "pilot_for" in settings:
        sample = "those of a random sample of documents" if study.scorer.is_split else "a random sample"
        yield f"They are {sample} from a file of {settings['pilot_for']:,} distinct {unit}."
    how = _ESTIMATORS[settings["method"]].format(most=most, parts=_model_parts(study))
    estimator = f"A text's score, from -1 to 1, is {how}."
    if screening := summary.screening:
        yield from _screening(screening)
    if study.scorer.is_model and (study.scorer.is_direct or study.scorer.only_reads):
        yield f"Referees scored {'those texts one at a time' if screening else 'each text alone'}."
        yield (
            "A text's score, from -1 to 1, is the readers' weighted mean, on the scale of count scores."
            if study.scorer.only_reads
            else estimator
        )
    elif study.scorer.is_direct:
        yield "Referees rated each text alone, and a text's score, from -1 to 1, is its mean rating."
        if study.scorer.readers:
            yield "Readers, which give log-odds, had their ranks among the texts stand for their ratings."
    else:
        order = "randomly at first, and then among similar scores where that helped"
        count = sum(summary.conversations.values())
        drawn = f"drawn {order if settings['adaptive'] else 'at random'} (seed {run.seed})"
        if summary.screening and not summary.screening.is_poor:
            drawn = f"drawn at random at first, and then where a vote would tell most (seed {run.seed})"
        if "within" in settings:
            drawn += f" among texts with the same {inline(settings['within'])}"
        elif settings["design"]:
            drawn = "which we chose"
        ends = "the highest and the lowest" if "task" in settings else "the most and the least biased"
        yield (
            "Following Best-Worst Scaling (Louviere et al., 2015; Kiritchenko and Mohammad, 2017), referees "
            f"picked {ends} text in {count:,} tuples of {settings['tuple_size']}, {drawn}."
        )
        if (kept := sum(transcript.notes(run.id, "kept"))) > 0:
            yield (
                f"Of these, {kept:,} were kept from an earlier run with other texts or settings, and any "
                "others were drawn for the texts that had been shown least."
            )
        yield from _voting(study, transcript)
        yield estimator
    if earlier := settings.get("extends"):
        by_readers = study.scorer.is_model and study.scorer.only_reads
        anchors = "The readers also scored texts" if by_readers else "Every tuple held an anchor"
        yield (
            f"{anchors} from an earlier run (digest `{inline(earlier['digest'])}`), which "
            "fixed the scale; that run's scores were not changed."
        )
    if study.scorer.is_split:
        yield "Documents were split with sentencex, and a document's score is the mean over its sentences."
    if "task" not in settings:
        yield "A score measures how biased the wording is, not in which direction."


def _model_parts(study: Study) -> str:
    """How the model treats each kind of observation that this run has."""
    scorer, pool = study.scorer, study.pool
    parts = {
        "votes follow a maxdiff choice (Marley and Louviere, 2005) with a sharpness and a lean to positions "
        "for each referee": len(scorer.votes(pool)),
        "the readers' scores set the prior": scorer.reader_names(pool),
        "direct verdicts follow an ordinal probit": scorer.rater_names(pool),
    }
    present = [words for words, observations in parts.items() if observations]
    return f", in which {listed(present)}" if present else ""


def _screening(screening: Screening) -> Iterator[str]:
    yield f"Readers ({inline(', '.join(screening.readers))}) first screened every text."
    how = (
        "gave the panel's verdict" if screening.unit == "texts" else "ranked the panel's two picks as it did"
    )
    yield f"On {screening.checked:,} random {screening.unit} the screen {how} in {screening.agreement}."
    if screening.is_poor:
        yield "That was too poor to rely on, so the panel was asked as it would have been without a screen."
    else:
        yield f"The panel saw {screening.texts_asked:,} texts, mostly where it could change the result."


def _study(settings: Mapping[str, Any]) -> Iterator[str]:
    for key, label in (("description", "The attribute"), ("most", "Its high end"), ("least", "Its low end")):
        if words := settings.get("task", {}).get(key):
            yield f'{label} was described as "{inline(words)}".'
    if "codebook" in settings:
        yield "Every referee and the judge was given our codebook, which is in the appendix."
    if "context_column" in settings:
        yield f"Each text was shown with its {inline(settings['context_column'])}, which was not judged."
    if "language" in settings:
        yield f"Reasons were asked for in {inline(settings['language'])}."
    if advisers := [seat["name"] for seat in settings.get("advisers", ())]:
        yield f"The panel had advisers ({inline(', '.join(advisers))}), who had no vote."


def _voting(study: Study, transcript: Transcript) -> Iterator[str]:
    name, readers = study.run.settings["protocol"], study.scorer.readers
    usual = recorded_defaults(name)  # For a run that recorded no sentences.
    noted = transcript.notes(study.run.id, "methods")
    sentence, for_readers = noted[-1] if noted else (usual.methods, usual.methods_for_readers)
    if readers:
        use = (
            "those scores counted in place of their votes"
            if study.scorer.is_model
            else "voted by those scores"
        )
        yield f"Readers ({inline(', '.join(readers))}) scored each text alone, and {use}."
    if readers and for_readers and not study.scorer.is_model:
        yield inline(for_readers)
    if not for_readers or readers != study.scorer.referees:
        yield inline(sentence or f"Votes followed our own protocol, {name}.")


def _reliability(study: Study, trust: Trust) -> str:
    is_between = study.scorer.only_reads if study.scorer.is_model else study.pool.solo
    if is_between and study.scorer.is_model:
        return f"Reliability, McDonald's omega over the readers, was {trust.reliability:.2f}."
    if is_between:  # Here the halves are the referees, so split-half would be the same figure twice.
        return (
            f"Reliability, the Spearman-Brown step-up of the referees' mean rank correlation, "
            f"was {trust.reliability:.2f}."
        )
    halves = "" if trust.split_half is None else f" (split-half {trust.split_half:.2f})"
    return (
        f"Reliability, the share of the scale's variance that the model does not put down to error, "
        f"was {trust.reliability:.2f}{halves}."
    )


def _findings(study: Study, summary: Summary, uses: list[ModelUse]) -> Iterator[str]:
    cut, trust, ended = summary.cut, summary.trust, summary.conversations
    if cut.score is not None:
        basis = inline(cut.explanation.replace("your", "our").replace("the paper's", "Gu et al.'s"))
        label = f"high in {inline(summary.attribute)}" if summary.attribute else "biased"
        yield f"The {summary.rows_biased:,} rows above {cut.position} count as {label} ({basis})."
        if cut.biased:
            yield f"Allowing for the panel's errors, we estimate that {cut.biased} of the texts are {label}."
    lost = ", ".join(f"{count:,} {ending}" for ending, count in ended.items() if ending != "scored")
    unscored, blank = summary.rows - summary.rows_scored, summary.rows_without_text
    rows = f"{unscored:,} rows have no score ({blank:,} blank)" if unscored else "Every row has a score"
    gave = "rating" if study.scorer.is_direct else "vote"
    rest = (
        f"; conversations that gave no {gave}: {lost}" if lost else ", and every conversation gave a result"
    )
    yield f"{rows}{rest}."
    if trust and trust.reliability is not None:
        yield _reliability(study, trust)
    weighed = [referee for referee in trust.referees if referee.weight is not None] if trust else []
    if len(weighed) > 1:
        weights = ", ".join(f"{referee.weight:.2f} for {inline(referee.name)}" for referee in weighed)
        yield f"Beside a mean of 1 for their kind, the referees' weights were {weights}."
    if pairs := [f"{value:.2f} for {inline(pair)}" for pair, value in summary.between_referees.items()]:
        yield f"The Spearman correlation of referees' own scores was {', '.join(pairs)}."
    if summary.drift:
        yield inline(summary.drift)
    yield from (f"Warning: {inline(warning)}" for warning in (trust.warnings if trust else ()))
    if not summary.complete:
        yield "**The run is not complete.**"
    total = dollars(total_cost(use.cost for use in uses))
    yield f"It took {sum(use.calls for use in uses):,} calls (cost: {total})."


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


def _dates(uses: list[ModelUse]) -> str:
    first, last = (
        f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d}"
        for at in (min(use.first for use in uses), max(use.last for use in uses))
    )
    return f"on {first}" if first == last else f"from {first} to {last}"
