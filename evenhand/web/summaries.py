"""A conversation in a few sentences: who picked what, who changed their mind, and who ruled."""

import json
from collections.abc import Iterator, Mapping, Sequence

from evenhand.core.picks import WHOLE_REPLY
from evenhand.protocols.annotation.tuples import WHOLE_PANEL
from evenhand.transcript.dialogue import Dialogue
from evenhand.transcript.picks import Pick, is_ruling, own_turns, picks_in
from evenhand.web.story import Round
from evenhand.web.tuples import TupleVotes


def summarise(
    dialogue: Dialogue, rounds: Sequence[Round], voted: TupleVotes | None, ends: Mapping[str, str]
) -> list[str]:
    """Under any protocol. `ends` has the words for a tuple's picks, such as "most biased" for `most`."""
    picks = picks_in(dialogue)
    rulings = [turn for turn in own_turns(dialogue) if is_ruling(turn)]
    judge = _listed([*dict.fromkeys("The judge" if t.agent == "judge" else t.agent for t in rulings)])
    of_tuple = {name: picks[name] for name in ends if name in picks} if voted else {}
    sentences = [*_tuple_sentences(of_tuple, rounds, ends, judge)]
    for name, pick in picks.items():
        sentences += () if name in of_tuple else _pick_sentences(name, pick, judge)
    if rulings and all(pick.ruling is None for pick in picks.values()):
        sentences.append(f"{judge} {'found no consensus' if rulings[-1].choices else 'gave the ruling'}.")
    if voted and voted.verdict:
        sentences += (
            f"The protocol itself cast a vote: {vote.most} is the {ends['most']}, "
            f"and {vote.least} the {ends['least']}."
            for vote in voted.counted
            if vote.agent == WHOLE_PANEL and not vote.turn
        )
        sentences += ["No vote on this tuple counts towards the scores."] * (not voted.counted)
    return sentences


def _tuple_sentences(
    picks: Mapping[str, Pick], rounds: Sequence[Round], ends: Mapping[str, str], judge: str
) -> Iterator[str]:
    for name, pick in picks.items():
        sides = _sides(pick, 0)
        picked = [f"{_listed(agents)} picked {_letter(choice)}" for choice, agents in sides.items()]
        if len(picked) > 1:
            yield f"The referees disagreed on the {ends[name]} text: {'; '.join(picked)}."
        elif picked:
            yield f"{picked[0]} as the {ends[name]} text."
    changes = [
        f"In round {each.number}, {speech.turn.agent} changed its mind on the {ends[name]} text, "
        f"from {old} to {speech.turn.reply[name]}."
        for each in rounds
        for speech in each.speeches
        for name, old in speech.changed.items()
        if name in picks
    ]
    was_asked_again = any(len(choices) > 1 for pick in picks.values() for choices in pick.votes.values())
    yield from changes or ["Nobody changed their mind."] * was_asked_again
    if any(pick.ruling for pick in picks.values()):
        for name, pick in picks.items():
            yield (
                f"{judge} ruled that {_letter(pick.ruling)} is the {ends[name]}{_support(pick, 'referee')}."
                if pick.ruling
                else f"{judge} did not rule on the {ends[name]} text."
            )
    elif changes and all(len(set(pick.last)) == 1 for pick in picks.values()):
        agreed = (f"{_letter(pick.last[0])} is the {ends[name]}" for name, pick in picks.items())
        yield f"They then agreed that {' and '.join(agreed)}."


def _pick_sentences(name: str, pick: Pick, judge: str) -> Iterator[str]:
    about, first = "" if name == WHOLE_REPLY else f" on {name}", _sides(pick, 0)
    if len(first) > 1:
        picked = (f"{_listed(agents)} picked {_shown(choice)}" for choice, agents in first.items())
        yield f"The agents disagreed{about}: {'; '.join(picked)}."
    elif len(pick.votes) > 1:
        yield f"{_listed(list(pick.votes))} agreed{about}: {_shown(pick.first[0])}."
    for agent, choices in pick.votes.items():
        if choices[0] != choices[-1] and len(pick.votes) > 1:
            yield f"{agent} changed its mind{about}, from {_shown(choices[0])} to {_shown(choices[-1])}."
    if pick.ruling is not None:
        how = _support(pick, "agent") + ", against the majority" * pick.is_overruled
        yield f"{judge} ruled {_shown(pick.ruling)}{about}{how}."


def _support(pick: Pick, voter: str) -> str:
    """Who had made the choice that the judge made, in any round."""
    if not pick.votes:
        return ""
    if side := _sides(pick, -1).get(pick.ruling or ""):
        return ", as all agreed" if len(side) == len(pick.votes) > 1 else f", siding with {_listed(side)}"
    earlier = [agent for agent, choices in pick.votes.items() if pick.ruling in choices]
    return f", which {_listed(earlier)} had said earlier" if earlier else f", which no {voter} said"


def _sides(pick: Pick, place: int) -> dict[str, list[str]]:
    """The agents by their first choice, or by their last."""
    sides: dict[str, list[str]] = {}
    for agent, choices in pick.votes.items():
        sides.setdefault(choices[place], []).append(agent)
    return sides


def _letter(choice: str) -> str:
    return str(json.loads(choice) or "none")


def _shown(choice: str) -> str:
    return json.dumps(json.loads(choice), ensure_ascii=False)


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
