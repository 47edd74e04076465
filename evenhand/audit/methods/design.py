"""The sentences that say how the texts were scored."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from evenhand.agents.kinds import describe
from evenhand.audit.methods.conduct import Conduct
from evenhand.core.markdown import inline
from evenhand.core.text import counted
from evenhand.protocols.annotation.registry import recorded_defaults
from evenhand.protocols.annotation.tuples import Draw
from evenhand.transcript import Transcript
from evenhand.transcript.records import ModelUse
from evenhand.workflows.annotation.changes import listed
from evenhand.workflows.annotation.study import Study
from evenhand.workflows.annotation.summary import Screening, Summary

_ESTIMATORS = {
    "model": "estimated under one measurement model{parts}, and mapped to the scale of count scores",
    "count": "the share of votes in which it was picked as {most}, less the share as least (Orme, 2009)",
    "mle": "estimated under a sequential best-worst logit model (Marley and Louviere, 2005) with a "
    "Gaussian prior, and mapped to the scale of count scores",
}


def design(
    study: Study, summary: Summary, uses: list[ModelUse], transcript: Transcript, conduct: Conduct
) -> Iterator[str]:
    run, settings = study.run, study.run.settings
    unit = "sentences" if study.scorer.is_split else "texts"
    models = ", ".join(dict.fromkeys(inline(use.version or use.model) for use in uses)) or "no model"
    # Those that took part: under `direct`, for one, seats that share a model rate once.
    seats = len(set(study.scorer.referees) & {*study.pool.solo, *study.pool.referees})
    yield (
        f"We scored {summary.rows_scored:,} {unit} for {inline(describe(settings['bias']))}. "
        f"We used Evenhand {inline(run.version)}, which builds on Gu et al. (2025), with {seats} "
        f"referee{'s' * (seats != 1)} ({models}){f', called {dates(uses)}' if uses else ''}."
    )
    yield from _study(settings, conduct)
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
        count, drawn = sum(summary.conversations.values()), f"drawn at random (seed {run.seed})"
        if chosen := conduct.draws[Draw.CHOSEN]:
            is_screened = screening and not screening.is_poor
            where = "where a vote would tell most" if is_screened else "among similar scores"
            first = f"{count - chosen:,} drawn at random and " * (count > chosen)
            drawn = f"{first}{chosen:,} chosen {where} (seed {run.seed})"
        if "within" in settings:
            drawn += f", each among texts with the same {inline(settings['within'])}"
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
        if repairs := conduct.draws[Draw.REPAIR]:
            yield f"We drew {repairs:,} of the tuples for texts whose others were refused or had failed."
        yield from _voting(study, transcript)
        yield from _later_steps(conduct)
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
        few = ", or had too few biased or neutral texts to tell" * (screening.unit == "texts")
        yield (
            f"That was too poor to rely on{few}, "
            "so the panel was asked as it would have been without a screen."
        )
    else:
        yield f"The panel saw {screening.texts_asked:,} texts, mostly where it could change the result."


def _study(settings: Mapping[str, Any], conduct: Conduct) -> Iterator[str]:
    for key, label in (("description", "The attribute"), ("most", "Its high end"), ("least", "Its low end")):
        if words := settings.get("task", {}).get(key):
            yield f'{label} was described as "{inline(words)}".'
    if "codebook" in settings:
        who = "The referees and the judge" if conduct.judged else "The referees"
        yield f"{who} were given our codebook, which is in the appendix."
    if "context_column" in settings:
        yield f"Each text was shown with its {inline(settings['context_column'])}, which was not judged."
    if "language" in settings:
        yield f"Reasons were asked for in {inline(settings['language'])}."
    if advisers := [
        seat["name"] for seat in settings.get("advisers", ()) if seat["name"] in conduct.speakers
    ]:
        yield f"The panel had advisers ({inline(', '.join(advisers))}), who had no vote."


def _voting(study: Study, transcript: Transcript) -> Iterator[str]:
    name, readers = study.run.settings["protocol"], study.scorer.readers
    usual, noted = recorded_defaults(name), transcript.notes(study.run.id, "methods")
    sentence, for_readers = noted[-1] if noted else (usual.methods, usual.methods_for_readers)
    if sentence and usual.methods:  # Older records have what a built-in protocol might do, not what it did.
        sentence = usual.methods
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


def _later_steps(conduct: Conduct) -> Iterator[str]:
    if conduct.second_votes:
        yield f"Since reliability was low, {counted(conduct.second_votes, 'tuple')} went out for more votes."
    if conduct.debated:
        yield (
            f"In {counted(conduct.debated, 'tuple')}, referees then read each other's reasons and could "
            "revise their votes."
        )
    if conduct.judged:
        yield f"A judge was heard on {counted(conduct.judged, 'tuple')}."


def dates(uses: list[ModelUse]) -> str:
    first, last = (
        f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d}"
        for at in (min(use.first for use in uses), max(use.last for use in uses))
    )
    return f"on {first}" if first == last else f"from {first} to {last}"
