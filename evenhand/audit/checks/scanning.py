"""A scan: the checks' observations added up for each agent, tested, and ranked."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from evenhand.audit.checks.builtin import CHECKS, LEAN, REFUSALS, REPEATED, Check
from evenhand.audit.checks.evidence import Count
from evenhand.audit.checks.groups import gathering_refusals
from evenhand.audit.checks.observations import Observation, OwnCheck
from evenhand.core.errors import UsageError
from evenhand.core.text import counted, excerpt
from evenhand.scaling.agreement import wilson_interval
from evenhand.transcript import Transcript
from evenhand.transcript.catalog import Catalog, Entry, Filters
from evenhand.transcript.dialogue import Dialogue

_FALSE_ALARMS = 0.025
"""The chance of any alarm on a sound panel that the tests allow between them."""
_CLEAR_LEAN = 1.4
_SHOWN = 5
_OWN = Check(lambda *_: iter(()), "was found by {name}", "chances")


@dataclass(frozen=True)
class Finding:
    """How often one check found one agent at fault."""

    check: str
    agent: str | None
    """None for a check of your own that judges whole conversations."""
    count: int
    out_of: int
    interval: tuple[float, float]
    """The share's 95% interval."""
    examples: list[int]
    """The numbers of the first few conversations."""
    sentence: str
    group: str | None
    """The position that the agent leans to, or the texts in which its refusals gather."""
    p_value: float
    """Of its test alone, before the allowance for the number of tests."""
    alarm: bool = False


@dataclass(frozen=True)
class Scan:
    """What the checks found in one run, with the alarms first."""

    run: str | None
    conversations: int
    tests: int
    findings: list[Finding]

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.alarm]

    @property
    def headline(self) -> str:
        alarms = {0: "no alarm", 1: "1 alarm"}.get(len(self.alarms), f"{len(self.alarms)} alarms")
        scanned = counted(self.conversations, "conversation")
        return f"Scanned {scanned}{f' of run {self.run}' if self.run else ''}: {alarms}."

    def __str__(self) -> str:
        others = [finding for finding in self.findings if not finding.alarm]
        parts = [self.headline]
        for heading, findings in (("Alarms", self.alarms), ("Seen, but no alarm", others[:_SHOWN])):
            lines = [f"  {each.check}: {each.sentence} See {each.examples[0]}." for each in findings]
            parts += ["\n".join([f"{heading}:", *lines])] if lines else []
        if self.findings:
            more = f"--json has {len(others) - _SHOWN} more. " if len(others) > _SHOWN else ""
            parts.append(f"{more}`evenhand audit list DIR --check NAME` lists a check's cases.")
        return "\n\n".join(parts)


@dataclass(frozen=True)
class Case:
    """A turn that a check found."""

    entry: Entry
    check: str
    agent: str | None
    turn: int
    """The turn's index in `Dialogue.turns`."""
    detail: str


class Source(NamedTuple):
    """The conversations to scan."""

    transcript: Transcript
    catalog: Catalog
    filters: Filters
    read: Callable[[Entry], Dialogue]

    def observed(self, own: Mapping[str, OwnCheck]) -> Iterator[tuple[Entry, dict[str, list[Any]]]]:
        for entry, seen in self.catalog.observed(self.filters):
            if own:
                dialogue = self.read(entry)
                seen |= {name: _observations(name, check(dialogue)) for name, check in own.items()}
            yield entry, seen


def scan(source: Source, checks: Sequence[str | OwnCheck] | None) -> Scan:
    names, own = _chosen(checks)
    counts: dict[str, dict[str, Count]] = {name: defaultdict(Count) for name in names}
    picks: dict[tuple[str, str], Count] = defaultdict(Count)
    conversations = 0
    for entry, seen in source.observed(own):
        conversations += 1
        for name in names & seen.keys():
            for agent, found, _, detail in seen[name]:
                if name == LEAN:
                    picks[agent, detail].add(entry.number, True)
                else:
                    counts[name][agent].add(entry.number, found)

    findings = [*_leans(picks)]
    tests = len(picks) + 2 * sum(map(len, counts.values()))
    for name, by_agent in counts.items():
        findings += [_judge(name, agent, by_agent) for agent, count in by_agent.items() if count.cases]
    if refusers := {agent: count for agent, count in counts.get(REFUSALS, {}).items() if count.cases}:
        for agent, group, inside, outside, tried in gathering_refusals(
            source.transcript, source.catalog, source.filters, refusers
        ):
            sentence = _sentence(agent, "refused", inside, f"conversations about {group}")
            sentence += f" Elsewhere it refused in {outside.share:.0%}."
            # The group is the best of many, and pays for that here, so that the other tests need not.
            p_value = min(inside.p_above_other(outside) * tried, 1.0)
            findings += [_finding(REFUSALS, agent, inside, sentence, p_value, group)] * (p_value < 0.05)
        tests += len(refusers)

    wanted = source.filters.get("agent")
    findings = [
        replace(each, alarm=each.p_value * tests < _FALSE_ALARMS)
        for each in findings
        if not wanted or each.agent in (wanted, None)
    ]
    return Scan(source.filters.get("run"), conversations, tests, sorted(findings, key=_rank))


def cases(source: Source, check: str | OwnCheck) -> Iterator[Case]:
    [name], own = _chosen([check])
    # A pick is a case only once the whole run shows that its position is favoured.
    leans = {(each.agent, each.group) for each in scan(source, [LEAN]).findings} if name == LEAN else set()
    wanted = source.filters.get("agent")
    for entry, seen in source.observed(own):
        for agent, found, turn, detail in seen.get(name, ()):
            if wanted and agent not in (wanted, ""):
                continue
            if found:
                yield Case(entry, name, agent or None, turn, detail)
            elif leans and (agent, _position(detail)) in leans:
                yield Case(entry, name, agent, turn, f"It picked {_position(detail)}.")


def _chosen(checks: Sequence[str | OwnCheck] | None) -> tuple[set[str], dict[str, OwnCheck]]:
    """The names of the checks to run, and those among them that are the user's own."""
    if isinstance(checks, str) or callable(checks):
        raise UsageError("Give the checks as a list, such as checks=['gave_way', my_check].")
    names, own = set[str](), dict[str, OwnCheck]()
    for check in CHECKS if checks is None else checks:
        if callable(check):
            name = getattr(check, "__name__", type(check).__name__)
            if name in CHECKS or name in own:
                raise UsageError(f"There is already a check named {name}; give your function another name.")
            own[name] = check
        elif check in CHECKS:
            names.add(check)
        else:
            raise UsageError(f"There is no check {excerpt(str(check))!r}; use {', '.join(CHECKS)}.")
    return names | own.keys(), own


def _observations(name: str, answer: object) -> list[Observation]:
    if answer is None:
        return []
    if isinstance(answer, bool):
        return [Observation("", answer)]
    found: list[Any] = list(answer) if isinstance(answer, Iterable) and answer != "" else [answer]
    if not all(isinstance(each, Observation) for each in found):
        raise UsageError(f"The check {name} must return True, False or None, or yield `Observation`s.")
    return found


def _judge(name: str, agent: str, counts: Mapping[str, Count]) -> Finding:
    """An agent's count, against what is tolerated and against the middle one of the other agents."""
    check, count = CHECKS.get(name, _OWN), counts[agent]
    p_value = 1.0 if check.tolerated is None else count.p_above(check.tolerated)
    sentence = _sentence(agent or "A case", check.did.format(name=name), count, check.unit)
    others = sorted((each for other, each in counts.items() if other != agent), key=lambda each: each.share)
    if others:
        middle = others[len(others) // 2]
        if count.share > max(check.notable, 1.25 * middle.share):
            p_value = min(p_value, count.p_above_other(middle))
    return _finding(name, agent, count, sentence, p_value)


def _leans(picks: Mapping[tuple[str, str], Count]) -> Iterator[Finding]:
    """The positions that an agent picks clearly more often than the shuffle would have it."""
    totals: dict[tuple[str, str, str], int] = defaultdict(int)
    for (agent, detail), count in picks.items():
        field, _, size = detail.rsplit(" ", 2)
        totals[agent, field, size] += count.cases
    for (agent, detail), picked in picks.items():
        field, _, size = detail.rsplit(" ", 2)
        total, chance = totals[agent, field, size], 1 / int(size)
        count = replace(picked, chances=total, conversations=total)
        if count.share > _CLEAR_LEAN * chance and (p_value := count.p_above(chance)) < 0.01:
            sentence = _sentence(agent, f"picked {_position(detail)}", count, CHECKS[LEAN].unit)
            yield _finding(
                LEAN, agent, count, f"{sentence} Chance is {chance:.0%}.", p_value, _position(detail)
            )


def _position(detail: str) -> str:
    field, letter, _ = detail.rsplit(" ", 2)
    return f"{letter} as {field}"


def _interval(count: Count) -> tuple[float, float]:
    low, high = wilson_interval(count.share, count.conversations)
    return round(float(low), 4), round(float(high), 4)


def _sentence(agent: str, did: str, count: Count, unit: str) -> str:
    low, high = _interval(count)
    share = f"{count.share:.0%}; {low:.0%} to {high:.0%}"
    return f"{agent} {did} in {count.cases:,} of {count.chances:,} {unit} ({share})."


def _finding(
    check: str, agent: str, count: Count, sentence: str, p_value: float, group: str | None = None
) -> Finding:
    figures = count.cases, count.chances, _interval(count)
    return Finding(check, agent or None, *figures, count.examples, sentence, group, p_value)


def _rank(finding: Finding) -> tuple[object, ...]:
    """Alarms first, and the surest first. A repeated reason changes no vote, so it comes after the rest."""
    order = finding.p_value, -finding.interval[0], finding.check, finding.agent or ""
    return not finding.alarm, finding.check == REPEATED, *order
