"""The group of texts in which an agent's refusals gather: a value of an input column, or a word."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from evenhand.audit.checks.builtin import REFUSALS
from evenhand.audit.checks.evidence import Count
from evenhand.core.search import fold
from evenhand.core.text import excerpt
from evenhand.runs.recorded import RunRecord
from evenhand.transcript import Transcript
from evenhand.transcript.catalog import Catalog, Filters

_WORD = re.compile(r"[^\W\d_]{3,}")
_MOST_VALUES = 50
"""A column with more values than this does not name groups."""
_CANDIDATES = 2000


class Gathering(NamedTuple):
    agent: str
    group: str
    inside: Count
    outside: Count
    tried: int
    """How many groups this is the best of."""


def gathering_refusals(
    transcript: Transcript, catalog: Catalog, filters: Filters, refusals: Mapping[str, Count]
) -> Iterator[Gathering]:
    """For each agent that refused, the group that best tells its refusals from its answers."""
    columns = _groups_by_column(transcript, filters.get("run"))

    def asked() -> Iterator[tuple[int, str, bool, set[str]]]:
        for entry, seen in catalog.observed(filters):
            groups = {f'texts with "{word}"' for word in _WORD.findall(fold(" ".join(entry.texts)))}
            groups.update(group for text in entry.texts for group in columns.get(text, ()))
            for agent, refused, *_ in seen.get(REFUSALS, ()):
                if agent in refusals:
                    yield entry.number, agent, refused, groups

    refused_in = {agent: Counter[str]() for agent in refusals}
    for _, agent, refused, groups in asked():
        refused_in[agent].update(sorted(groups) if refused else ())
    counts = {
        agent: {group: Count() for group, _ in groups.most_common(_CANDIDATES)}
        for agent, groups in refused_in.items()
    }
    for number, agent, refused, groups in asked():
        for group in counts[agent].keys() & groups:
            counts[agent][group].add(number, refused)
    for agent, by_group in counts.items():
        found = [
            Gathering(agent, group, inside, _rest(refusals[agent], inside), len(refused_in[agent]))
            for group, inside in by_group.items()
        ]
        if found := [each for each in found if each.inside.share > 2 * each.outside.share]:
            yield max(found, key=_strength)


def _rest(whole: Count, part: Count) -> Count:
    return Count(whole.cases - part.cases, whole.chances - part.chances, whole.chances - part.chances)


def _strength(found: Gathering) -> tuple[float, bool]:
    """What grows with the table's chi-square. A column is preferred to a word that does as well."""
    inside, outside = found.inside, found.outside
    is_column = found.group.startswith("texts whose")
    return (inside.share - outside.share) ** 2 * inside.chances * outside.chances, is_column


def _groups_by_column(transcript: Transcript, run: str | None) -> dict[str, set[str]]:
    """For each text of a workflow's input, its value in each column that has few."""
    has_input = run and any(each.id == run and each.workflow for each in transcript.runs())
    record = RunRecord.read(transcript, run) if run and has_input else None
    if record is None:
        return {}
    corpus, groups = record.corpus, dict[str, set[str]]()
    for name in corpus.table.columns:
        values = [str(value) for value in corpus.table.column(name)]
        if name == corpus.text_column or len(distinct := set(values)) > _MOST_VALUES:
            continue
        labels = {value: f'texts whose {excerpt(name)} is "{excerpt(value)}"' for value in distinct}
        for item, value in zip(corpus.items, values, strict=True):
            if item is not None:
                groups.setdefault(corpus.texts[item], set()).add(labels[value])
    return groups
