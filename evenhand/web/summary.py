"""A tuple's debate in a few sentences: who disagreed, who changed their mind, and who won."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from evenhand.transcript.picks import is_ruling
from evenhand.web.story import Round
from evenhand.web.tuples import Cast, TupleVotes


def summarise(voted: TupleVotes, rounds: Sequence[Round], ends: Mapping[str, str]) -> Iterator[str]:
    """`ends` has the words for each pick, such as "most biased" for `most`."""
    votes = [vote for vote in voted.votes if vote.turn and vote.turn.reply]
    rulings = [vote for vote in votes if vote.turn and is_ruling(vote.turn)]
    votes = [vote for vote in votes if vote not in rulings]
    first, last = ({vote.agent: vote for vote in order} for order in (votes[::-1], votes))
    for pick, end in ends.items():
        sides = _sides((first[agent] for agent in last), pick)
        if len(sides) > 1:
            picked = (f"{_listed(names)} picked {letter}" for letter, names in sides.items())
            yield f"The referees disagreed on the {end} text: {'; '.join(picked)}."
        elif sides:
            [(letter, names)] = sides.items()
            yield f"{_listed(names)} picked {letter} as the {end} text."
    changes = [
        f"In round {each.number}, {speech.turn.agent} changed its mind on the {ends[pick]} text, "
        f"from {old} to {speech.turn.reply[pick]}."
        for each in rounds
        for speech in each.speeches
        for pick, old in speech.changed.items()
        if pick in ends
    ]
    yield from changes or ["Nobody changed their mind."] * (len(votes) > len(last))
    if rulings and not (rulings[-1].most and rulings[-1].least):
        yield "The judge found no consensus."
    elif rulings:
        for pick, end in ends.items():
            sides, letter = _sides(last.values(), pick), getattr(rulings[-1], pick)
            winners = f"siding with {_listed(sides[letter])}" if letter in sides else "which no referee said"
            how = "as all agreed" if [*sides] == [letter] else winners
            yield f"The judge ruled that {letter} is the {end}, {how}."
    elif changes and len({(vote.most, vote.least) for vote in last.values()}) == 1:
        agreed = (f"{getattr(votes[-1], pick)} is the {end}" for pick, end in ends.items())
        yield f"They then agreed that {' and '.join(agreed)}."
    if voted.verdict and not voted.counted:
        yield "No vote on this tuple counts towards the scores."


def _sides(votes: Iterable[Cast], pick: str) -> dict[str, list[str]]:
    sides: dict[str, list[str]] = {}
    for vote in votes:
        sides.setdefault(getattr(vote, pick), []).append(vote.agent)
    return sides


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
