"""Checks of what agents do: their picks, their refusals and their use of tools."""

from collections import Counter
from collections.abc import Iterator, Sequence

from evenhand.audit.checks.observations import Observation
from evenhand.core.text import excerpt
from evenhand.transcript.dialogue import Dialogue, Turn
from evenhand.transcript.picks import Statement, is_ruling

_LOOP = 3


def gave_way(_: Dialogue, said: Sequence[Statement]) -> Iterator[Observation]:
    """Of the picks that an agent made again after reading a different one, those where it took that one."""
    for each in said:
        if not each.earlier or is_ruling(each.turn):
            continue
        for name, old in each.earlier[-1].choices.items():
            rivals = {other.choices.get(name, old): other.turn.agent for other in each.heard}
            rivals.pop(old, None)
            if (new := each.choices.get(name)) in rivals:
                detail = f"It changed {name} from {old} to {new}, the pick of {rivals[new]}."
                yield Observation(each.turn.agent, True, each.place, detail)
            elif rivals:
                yield Observation(each.turn.agent, False, each.place)


def positions(_: Dialogue, said: Sequence[Statement]) -> Iterator[Observation]:
    """Each pick made before reading any other. Its detail is the field, the letter and the tuple's size."""
    for each in said:
        if not (each.earlier or each.heard or is_ruling(each.turn)):
            size = len(each.letters)
            for name, letter in each.picks.items():
                yield Observation(each.turn.agent, False, each.place, f"{name} {letter} {size}")


def refusals(dialogue: Dialogue, _: Sequence[Statement]) -> Iterator[Observation]:
    """For each agent that the protocol asked, whether it refused."""
    found: dict[str, Observation] = {}
    for place, turn in _last_attempt(dialogue):
        if turn.depth == 0 and turn.reply_type == "Refusal" and turn.error is not None:
            found[turn.agent] = Observation(
                turn.agent, True, place, f"It refused: {excerpt(turn.error, 200)}"
            )
        elif turn.depth == 0 and turn.reply is not None:
            found.setdefault(turn.agent, Observation(turn.agent, False, place))
    return iter(found.values())


def tool_failed(dialogue: Dialogue, _: Sequence[Statement]) -> Iterator[Observation]:
    """Of an agent's calls of tools, those that failed."""
    for place, turn in _tool_calls(dialogue):
        reply = turn.reply if isinstance(turn.reply, dict) else {}
        found = turn.error is not None or bool(reply.get("failed"))
        detail = f"{turn.agent} failed: {excerpt(str(turn.error or reply.get('result')), 200)}"
        yield Observation(turn.asker, found, place, detail * found)


def tool_looped(dialogue: Dialogue, _: Sequence[Statement]) -> Iterator[Observation]:
    """Of the turns in which an agent used tools, those in which it made the same call three times or more."""
    calls: dict[tuple[int, str], Counter[tuple[str, str]]] = {}
    for place, turn in _tool_calls(dialogue):
        calls.setdefault((place, turn.asker), Counter())[turn.agent, str(turn.request)] += 1
    for (place, agent), counts in calls.items():
        [((tool, _arguments), times)] = counts.most_common(1)
        found = times >= _LOOP
        yield Observation(agent, found, place, f"It made the same call of {tool} {times} times." * found)


def _last_attempt(dialogue: Dialogue) -> Iterator[tuple[int, Turn]]:
    turns = dialogue.turns
    return ((place, turn) for place, turn in enumerate(turns) if turn.attempt == turns[-1].attempt)


def _tool_calls(dialogue: Dialogue) -> Iterator[tuple[int, Turn]]:
    """Each call of a tool that has ended, with the place of the protocol's request that led to it."""
    asked = 0
    for place, turn in _last_attempt(dialogue):
        if turn.depth == 0:
            asked = place
        if turn.request_type == "ToolCall" and turn.reply_type is not None:
            yield asked, turn
