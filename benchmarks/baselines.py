"""The simplest baselines for the headline figures, on the same test rows."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from evenhand.analysis.metrics import auc, bootstrap, f1
from evenhand.analysis.tables import Results
from evenhand.evaluation import datasets
from evenhand.evaluation.interfair.parsing import read_cases
from evenhand.explainers.words import STOP_WORDS, words_of
from evenhand.scaling.ranks import spearman

PRONOUNS = {"he", "him", "his", "she", "her", "hers"}


def political(data):
    train, test = datasets.babe(data, "train"), datasets.babe(data, "test")
    texts, labels = list(test), list(test.values())
    search = GridSearchCV(LogisticRegression(max_iter=1000), {"C": [0.1, 1, 10, 100]}, scoring="roc_auc")
    model = make_pipeline(TfidfVectorizer(), search)
    chances = model.fit(list(train), list(train.values())).predict_proba(texts)[:, 1]
    yield ["BABE", "Flag every text", "F1", bootstrap(f1, labels, [True] * len(texts))]
    yield ["BABE", "Length in characters", "AUC", bootstrap(auc, labels, list(map(len, texts)))]
    yield ["BABE", "TF-IDF, trained on labels", "AUC", bootstrap(auc, labels, chances)]
    yield ["BABE", "TF-IDF, trained on labels", "F1", bootstrap(f1, labels, chances > 0.5)]
    marked = datasets.babe_words(data, "test")
    hits = [max(words_of(text), key=len).casefold() in words for text, words in marked.items()]
    yield ["BABE", "The longest word", "Marked by experts", bootstrap(np.mean, hits)]


def gender(data):
    train, test = datasets.fsb(data, "train"), datasets.fsb(data, "test")
    model = make_pipeline(TfidfVectorizer(), RidgeCV()).fit(list(train), list(train.values()))
    for name, scores in (
        ("Length in characters", [float(len(text)) for text in test]),
        ("TF-IDF, trained on scores", model.predict(list(test))),
    ):
        yield ["FSB", name, "Spearman", bootstrap(spearman, list(test.values()), scores)]


def feedback():
    hits = []
    for case, expected in read_cases().items():
        named = set(words_of(case.feedback.casefold())) - (STOP_WORDS - PRONOUNS)
        labels = tuple("High" if word.casefold() in named else "NA" for word in words_of(case.text))
        hits.append(labels == expected)
    yield ["Feedback", "Mark High the words that it repeats", "Exact match", bootstrap(np.mean, hits)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    data = parser.parse_args().data
    rows = [*political(data), *gender(data), *feedback()]
    print(Results("Baselines", ["Data", "Baseline", "Measure", "Value"], rows))
