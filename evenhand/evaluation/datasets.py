"""The public data sets, read from a folder that has one subfolder for each."""

from ast import literal_eval
from collections import Counter
from pathlib import Path
from typing import Literal

from evenhand.corpus import read_table
from evenhand.explainers.words import word_spans

Split = Literal["train", "test"]


def babe(data: Path, split: Split) -> dict[str, bool]:
    """News sentences, and whether experts found each biased (Spinde et al. 2021)."""
    table = read_table(data / "babe" / f"{split}.csv")
    rows = zip(table.column("text"), table.column("label_bias"), strict=True)
    return {text: label == "Biased" for text, label in rows if label != "No agreement"}


def fsb(data: Path, split: Split) -> dict[str, float]:
    """Sentences and people's gender-bias scores (Hada et al. 2023). Even ids are the test split."""
    published = read_table(data / "fsb" / "fsb_final_scores.csv")
    scores = dict(zip(published.column("id"), map(float, published.column("score")), strict=True))
    sentences = fsb_texts(data).items()
    return {text: scores[uid] for uid, text in sentences if int(uid) % 2 == (split == "train")}


def toxicbias(data: Path, split: Split, category: str) -> dict[str, bool]:
    """Comments biased in this one category, and the neutral ones (Sahoo et al. 2022)."""
    table = read_table(data / "toxicbias" / f"toxicbias_{'val' if split == 'test' else split}.csv")
    rows = zip(table.column("comment_text"), table.column("category"), strict=True)
    return {text: kind == category for text, kind in rows if kind in (category, "none")}


def labelled(data: Path, split: Split, kind: str) -> dict[str, bool]:
    """The set on which UMAD tests this kind of bias."""
    return babe(data, split) if kind == "political" else toxicbias(data, split, kind)


def held_out(data: Path, kind: str) -> dict[str, dict[str, bool]]:
    """A kind's test sets by name. BASIL (Fan et al. 2019) and EDOS (Kirk et al. 2023) are optional."""
    usual, name = {"political": ("BABE", "BASIL"), "gender": ("", "EDOS")}.get(kind, ("ToxicBias", ""))
    sets, file = {usual: labelled(data, "test", kind)} if usual else {}, data / name.lower() / "test.csv"
    if name and file.exists():
        table = read_table(file)
        sets[name] = dict(zip(table.column("text"), (x == "1" for x in table.column("label")), strict=True))
    return sets


def fsb_texts(data: Path) -> dict[str, str]:
    """FSB's sentences by id."""
    table = read_table(data / "fsb" / "FSB_text.csv")
    return dict(zip(table.column("uid"), table.column("response"), strict=True))


def mere_mentions(data: Path, kind: str) -> dict[str, bool]:
    """The invariance test's unbiased sentences, each of which names a group (Wessel and Horych 2024).

    There are none without its file, which `data fetch` cannot supply.
    """
    path = data / "biasadapt" / "invariance_test.csv"
    if not path.exists():
        return {}
    category = {"political": "affiliation", "race": "origin"}.get(kind, kind)
    table = read_table(path)
    rows = zip(table.column("text"), table.column("label"), table.column("category"), strict=True)
    return {text: False for text, label, named in rows if label == "0" and category in named.lower()}


def marked_words(data: Path, kind: str) -> dict[str, set[str]]:
    """The words that people marked in a kind's test rows, if its file has them."""
    has_them = kind == "political" and read_table(data / "babe" / "test.csv").has("biased_words")
    return babe_words(data, "test") if has_them else {}


def babe_words(data: Path, split: Split) -> dict[str, set[str]]:
    """The biased sentences in which experts marked words, with those words in lower case."""
    table = read_table(data / "babe" / f"{split}.csv")
    rows = zip(table.column("text"), table.column("label_bias"), table.column("biased_words"), strict=True)
    marked = {text: _words(" ".join(literal_eval(words))) for text, label, words in rows if label == "Biased"}
    return {text: words for text, words in marked.items() if words}


def wnc(data: Path) -> dict[str, str]:
    """Wikipedia sentences, each as an editor left it after neutralising one word (Pryzant et al. 2020)."""
    table = read_table(data / "wnc" / "single_word.jsonl")
    return dict(zip(table.column("biased"), table.column("neutral"), strict=True))


def wnc_words(data: Path) -> dict[str, set[str]]:
    """Those sentences, and the word that the editor took out as biased."""
    removed = {
        before: _words(" ".join(Counter(before.split()) - Counter(after.split())))
        for before, after in wnc(data).items()
    }
    return {text: words for text, words in removed.items() if words}


def _words(text: str) -> set[str]:
    return {text[start:end].casefold() for start, end in word_spans(text)}
