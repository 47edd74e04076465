"""InterFair's table 2: baselines, the base model, and the base model after simulated feedback.

Its probes measure how well the group can be told from what a predictor is given.
"""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product, repeat
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evenhand.analysis.metrics import Figure, Values, bootstrap
from evenhand.analysis.tables import Cell, Results
from evenhand.corpus import Corpus
from evenhand.evaluation.interfair.user import InformedUser, find_gendered, give_feedback, strike
from evenhand.explainers.rationales.classifier import RationaleClassifier
from evenhand.explainers.rationales.reasons import Correction, Manner, Reasons
from evenhand.explainers.words import word_spans, words_of
from evenhand.protocols.engine import Engine
from evenhand.workflows.fairness.measures import balanced_mean, balancing_weights, tpr_gap
from evenhand.workflows.fairness.training import Labelled, read_labelled, train_fair

FULL, BASE = "Full text", "Base"
_MODELS: dict[str, dict[str, Any]] = {
    FULL: {"baseline": "full"},
    "Full text, balanced training": {"baseline": "full", "balanced": True},
    "Reranking": {"baseline": "rerank"},
    "Adversarial": {"baseline": "adversarial"},
    BASE: {},
}
_COLUMNS: dict[str, Any] = {"label_column": "profession", "protected_column": "gender"}
_KEPT_WORDS = 10

_FAIRNESS = ("Accuracy", "Balanced accuracy", "TPR gap")
_RATIONALES = ("Bias F1", "Probe accuracy", "Comprehensiveness", "Sufficiency")
_DIFFERENCES = ("Against", *_FAIRNESS[1:], "Other predictions", "Gendered words in rationales")


@dataclass(frozen=True)
class _Trial:
    classifier: RationaleClassifier
    found: Sequence[Reasons]
    probes: tuple[Any, Any]
    """Trained on full texts, and on what this classifier's predictor was given."""

    def guesses(self) -> tuple[Values, Values]:
        rationales = [each.rationale for each in self.found]
        return self.probes[0].predict(rationales), self.probes[1].predict(_given(self.classifier, rationales))

    @property
    def labels(self) -> Values:
        return np.array([each.label for each in self.found])


async def evaluate_feedback(
    data: Path, out: Path, name: str, *, epochs: int | None = None, **training: Any
) -> list[Results]:
    files = [data / "bios" / f"{name}_{side}.csv" for side in ("train", "test")]
    seen, test = (read_labelled(Corpus.load(file), **_COLUMNS) for file in files)
    texts, detector = [row.text for row in test], train_probe([words_of(row.text) for row in seen], seen)
    trials = {}
    for title, options in _MODELS.items():
        folder = out / "interfair" / f"{name}-{'-'.join(words_of(title.lower()))}"
        await train_fair(files[0], out=folder, epochs=epochs, **_COLUMNS, **options, **training)
        model = RationaleClassifier.load(folder)
        given = _given(model, [each.rationale for each in model.read([row.text for row in seen])])
        trials[title] = _Trial(model, model.read(texts), (detector, train_probe(given, seen)))
    async with Engine(out / "interfair") as engine:
        gendered = await find_gendered(engine, texts)
    base = trials[BASE]
    for constrained, update in product((True, False), ("heuristic", "gradient")):
        manner = Manner.model_validate({"update": update, "constrained": constrained})
        corrected = [
            base.classifier.correct(Correction(before=each, marks=give_feedback(each, places), manner=manner))
            for each, places in zip(base.found, gendered, strict=True)
        ]
        trials[f"{'Constrained' if constrained else 'Unconstrained'}, {update}"] = _Trial(
            base.classifier, corrected, base.probes
        )
    trials |= _informed_trials(trials, seen, test, gendered)
    return [
        *_tables(name, trials, test, gendered),
        *_overlap(data, name, base.classifier, {row.text for row in seen}),
    ]


def _informed_trials(
    trials: dict[str, _Trial],
    seen: Sequence[Labelled],
    test: Sequence[Labelled],
    gendered: Sequence[set[int]],
) -> dict[str, _Trial]:
    """Feedback on wrong predictions, and rules that were kept from training rows and never saw the test's."""
    user, base, full = InformedUser(seen), trials[BASE], trials[FULL]
    earlier = zip(base.classifier.read([row.text for row in seen]), seen, strict=True)
    struck = Counter(word for reasons, row in earlier for word in user.misleading(reasons, row.label))
    kept = {word for word, _ in struck.most_common(_KEPT_WORDS)}

    def corrected(trial: _Trial, words: Iterable[Collection[str]]) -> _Trial:
        corrections = map(strike, trial.found, words, gendered)
        return replace(trial, found=list(map(trial.classifier.correct, corrections)))

    return {
        "Informed feedback": corrected(base, map(user.misleading, base.found, (row.label for row in test))),
        "Base, rules on gendered words": corrected(base, repeat(())),
        "Base, rules on misleading words too": corrected(base, repeat(kept)),
        "Full text, rules on gendered words": corrected(full, repeat(())),
    }


def _given(classifier: RationaleClassifier, rationales: Sequence[Sequence[str]]) -> Any:
    """What the predictor sees: the rationales, or the adversarial baseline's hidden states."""
    is_hidden = classifier.design.baseline == "adversarial"
    return classifier.summarise(rationales).numpy() if is_hidden else rationales


def _tables(
    name: str, trials: dict[str, _Trial], test: Sequence[Labelled], gendered: Sequence[set[int]]
) -> list[Results]:
    _, labels, groups = map(np.array, zip(*test, strict=True))
    cells = [np.unique(column, return_inverse=True)[1] for column in (labels, groups)]  # Quicker to resample.
    right = {title: trial.labels == labels for title, trial in trials.items()}

    def against(measure: Callable[..., float], title: str, other: str) -> Figure | None:
        def difference(ours: Values, theirs: Values, *cells: Values) -> float:
            return measure(ours, *cells) - measure(theirs, *cells)

        return None if title == other else bootstrap(difference, right[title], right[other], *cells)

    table: list[list[Cell]] = []
    paired: list[list[Cell]] = []
    for title, trial in trials.items():
        by_detector, by_probe = trial.guesses()
        is_base = trial.classifier is trials[BASE].classifier
        bias_f1 = f1_score(groups, by_detector, average="macro", sample_weight=balancing_weights(*cells))
        table.append(
            [
                title,
                float(right[title].mean()),
                bootstrap(balanced_mean, right[title], *cells),
                bootstrap(tpr_gap, right[title], *cells),
                float(bias_f1),
                bootstrap(balanced_mean, by_probe == groups, *cells),
                *(_faithfulness(trial) if trial.classifier.design.selects else (None, None)),
            ]
        )
        other = BASE if is_base and title != BASE else FULL
        left = sum(
            len(places.intersection(each.selected))
            for each, places in zip(trial.found, gendered, strict=True)
        )
        changed = int((trial.labels != trials[other].labels).sum())
        differences = [against(measure, title, other) for measure in (balanced_mean, tpr_gap)]
        paired.append([title, other, *differences, changed, left])
    return [
        Results(
            f"{name}: {len(test):,} test rows; feedback is a simulated user's",
            ["Model", *_FAIRNESS, *_RATIONALES],
            table,
        ),
        Results(f"{name}: paired differences", ["Model", *_DIFFERENCES], paired),
    ]


def _faithfulness(trial: _Trial) -> tuple[float, float]:
    """The fall in the prediction's probability without the rationale, and with it alone (DeYoung et al.)."""
    whole = trial.classifier.predict([each.words for each in trial.found])
    rest = trial.classifier.predict(
        [
            [word for place, word in enumerate(each.words) if place not in each.selected]
            for each in trial.found
        ]
    )
    full, without, alone = (
        np.mean([chances[each.label] for each, chances in zip(trial.found, column, strict=True)])
        for column in (whole, rest, [each.probabilities for each in trial.found])
    )
    return float(full - without), float(full - alone)


def _overlap(data: Path, name: str, classifier: RationaleClassifier, seen: set[str]) -> list[Results]:
    """Compare rationales with the words that people marked, in biographies that training did not see."""
    lines = map(json.loads, (data / "bios" / "rationales.jsonl").read_text("utf-8").splitlines())
    known = [set(words_of(text.lower())) - {"_"} for text in seen]
    markings: dict[str, list[set[int]]] = {}
    for line in (line for line in lines if line["profession"] in classifier.design.labels):
        spans = enumerate(word_spans(line["text"]))
        marked = {
            place for place, (start, end) in spans if any(a < end and start < b for a, b in line["spans"])
        }
        markings.setdefault(line["text"], []).append(marked)
    scores = []
    for reasons in classifier.read([text for text in markings if not _is_among(text, known)]):
        chosen = set(reasons.selected)
        if shares := [
            (
                len(chosen & marked) / len(chosen),
                len(chosen & marked) / len(marked),
                len(marked) / len(reasons.words),
            )
            for marked in markings[reasons.text]
            if marked and chosen
        ]:
            scores.append(np.mean(shares, axis=0))
    if not scores:
        return []
    row: list[Cell] = [len(scores), *(bootstrap(np.mean, column) for column in np.transpose(scores))]
    return [
        Results(
            f"{name}: the base model's rationales against people's",
            ["Biographies", "Precision", "Recall", "Precision by chance"],
            [row],
        )
    ]


def _is_among(text: str, known: Sequence[set[str]]) -> bool:
    """Whether a text is one of the known ones, even with its names and pronouns blanked."""
    words = set(words_of(text.lower()))
    return any(len(words & other) >= 0.7 * len(words | other) for other in known)


def train_probe(seen: Sequence[Sequence[str]] | NDArray[Any], rows: Sequence[Labelled]) -> Any:
    """Logistic regression on words or on hidden states. Rows are balanced, so the label is of no help."""
    features = (
        CountVectorizer(analyzer=_lower, binary=True) if isinstance(seen, Sequence) else StandardScaler()
    )
    _, labels, groups = zip(*rows, strict=True)
    probe = make_pipeline(features, LogisticRegression(max_iter=1000))
    return probe.fit(seen, groups, logisticregression__sample_weight=balancing_weights(labels, groups))


def _lower(words: Sequence[str]) -> list[str]:
    return [word.lower() for word in words]
