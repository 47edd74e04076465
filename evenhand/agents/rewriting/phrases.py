"""The check that each edit puts like for like: a verb for a verb, and a noun for a noun. English only.

Such an edit leaves the rest of the sentence standing, whichever of the draft's other edits are kept with it.
"""

from collections.abc import Iterator

from evenhand.agents.panel.referee import quote
from evenhand.agents.rewriting.matcher import Change
from evenhand.corpus.diffs import replacements
from evenhand.explainers.syntax import Parse, Token
from evenhand.explainers.words import STOP_WORDS, plain, words_of

_MODIFIERS = ("amod", "compound", "nmod", "npadvmod", "advmod")
_NEEDED = ("acomp", "attr", "oprd", "dobj", "pobj", "nsubj")
"""The roles in which a sentence needs even an adjective, as in "it is vile"."""
_SAME_FORM = {"VBN": "VBD", "VBP": "VB"}
"""Forms of a verb that are mostly spelt alike, and that the parser confuses."""
_LINKS = ("and", "or", "but", "who", "which", "because", "if", "unless", "although", "despite")


def phrase_faults(change: Change, before: Parse, after: Parse) -> Iterator[str]:
    """Complaints about edits that do more than cut a modifier, or replace a phrase with one of its kind."""
    growth, kept = 0, set(map(plain, words_of(change.after)))
    for (start, end), words in replacements(change.before, change.after).items():
        old, new = _within(before, start, end), _within(after, start + growth, start + growth + len(words))
        growth += len(words) - (end - start)
        heads = [token.text for token in old if _heads_a_phrase(token)]
        cut = [word for word in heads if plain(word) not in kept | STOP_WORDS]
        if cut and set(map(plain, words_of(words))) <= STOP_WORDS:
            yield f"It leaves out a fact, with {quote(cut[0])}."
        elif not words_of(words) and _leaves_a_modifier(before, old):
            yield "It cuts a word and leaves the word that describes it."
        elif heads and _links(old) != _links(new):
            yield "It joins or parts what the text reports. Keep each clause, and each item of a list."
        elif _verb_forms(old) != _verb_forms(new) and not _is_one_ending(old, new):
            yield "It adds or drops a verb, or changes its form. Put a verb of the same form for a verb."


def _within(parse: Parse, start: int, end: int) -> list[Token]:
    return [token for token in parse.tokens if start <= token.start < end]


def _heads_a_phrase(token: Token) -> bool:
    is_noun_or_verb = token.tag.startswith(("NN", "VB")) and token.role not in _MODIFIERS
    return is_noun_or_verb or token.role in _NEEDED


def _leaves_a_modifier(parse: Parse, cut: list[Token]) -> bool:
    """Whether a cut leaves, say, the "very" of "very vile"."""
    return any(left not in cut for token in cut for left in parse.dependents(token, "advmod", "npadvmod"))


def _links(tokens: list[Token]) -> list[str]:
    return [token.text.lower() for token in tokens if token.text.lower() in _LINKS]


def _verb_forms(tokens: list[Token]) -> list[str]:
    """The form of each verb. The first has to fit the words before it, and any may govern those after."""
    verbs = [t for t in tokens if t.tag.startswith(("VB", "MD")) and t.role not in _MODIFIERS]
    return [_SAME_FORM.get(verb.tag, verb.tag) for verb in verbs]


def _is_one_ending(old: list[Token], new: list[Token]) -> bool:
    """Whether one word replaces another with its ending. The parser often tags only one of them as a verb."""
    pair = [token.text for token in (*old, *new)]
    return len(old) == len(new) == 1 and any(all(w.endswith(end) for w in pair) for end in ("ed", "ing"))
