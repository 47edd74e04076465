"""Simulated debates in which one referee has a planted fault, for checking what a scan finds."""

import os
from random import Random

from evenhand.agents.base import Agent
from evenhand.agents.panel.judge import RuleJudge
from evenhand.agents.panel.referee import Lineup, Rebuttal, Vote
from evenhand.agents.tools import Tool, ToolLimits
from evenhand.core.context import Context
from evenhand.core.errors import Refusal
from evenhand.core.messages import ToolCall
from evenhand.protocols.annotation.debate import debate
from evenhand.protocols.annotation.panel import Panel
from evenhand.protocols.engine import Conversation, Engine

FAULTS = (
    "gave_way",
    "misquoted",
    "contradicted",
    "copied",
    "repeated",
    "position_lean",
    "refusals",
    "tool_failed",
    "tool_looped",
)
_TOPICS = ("taxes", "schools", "trade", "farming", "housing", "energy", "policing", "religion")
_VERBS = ("backed", "slammed", "reviewed", "wrecked", "delayed", "praised")
_TONES = ("loaded", "slanted", "charged", "partisan", "harsh", "emotive", "pointed", "one-sided")
_HOW_OFTEN = 0.8
"""A faulty referee shows its fault in this share of its chances, and a sound one slips in `_SLIPS`."""
_SLIPS = 0.02
_NOISE = 0.5


async def look_up(word: str) -> str:
    """Say how a word is used."""
    if not word:
        raise ValueError("Give a word.")
    return "It is common in the news."


class _Referee(Agent[Lineup, Vote]):
    """It sees each text through noise. After reading others it takes a fresh look, and may come round."""

    def __init__(self, name: str, truth: dict[str, float], fault: str | None, tool: Tool | None) -> None:
        super().__init__(name)
        self._truth, self._fault, self._tool = truth, fault, tool

    async def respond(self, lineup: Lineup, context: Context) -> Vote:
        random = Random(f"{self.name} {lineup} {self._truth[lineup.texts[0]]}")

        def shows(fault: str) -> bool:
            return random.random() < (_HOW_OFTEN if fault == self._fault else _SLIPS)

        if shows("refusals") and (self._fault != "refusals" or "religion" in " ".join(lineup.texts)):
            raise Refusal("I would rather not judge these.")
        if self._tool and not isinstance(lineup, Rebuttal):
            arguments = '{"word": ""}' if shows("tool_failed") else '{"word": "slammed"}'
            for _ in range(3 if shows("tool_looped") else 1):
                await context.ask(self._tool, ToolCall(arguments=arguments))
        seen = [random.gauss(self._truth[text], _NOISE) for text in lineup.texts]
        seen[0] += 3 * shows("position_lean")
        vote = lineup.vote_by(seen, "")
        if isinstance(lineup, Rebuttal) and shows("gave_way"):
            own = lineup.own.most, lineup.own.least
            vote = next((other for other in lineup.others if (other.most, other.least) != own), vote)
        named = vote.least if shows("contradicted") else vote.most
        words = lineup.texts[lineup.letters.index(named)].split()[2:5]
        quoted = "a shameless power grab" if shows("misquoted") else " ".join(words).upper()
        tones = ", ".join(random.sample(_TONES, 3))
        reason = f"Text {named} is the most biased: the writer's '{quoted}...' is {tones}."
        # A reason that is taken over comes with its picks, or it would contradict them too.
        if isinstance(lineup, Rebuttal) and lineup.others:
            alike = [other for other in lineup.others if other.most == vote.most]
            if alike and shows("copied"):
                reason = alike[0].reason
            elif vote.most == lineup.own.most and shows("repeated"):
                reason = lineup.own.reason
        return Vote(reason=reason, most=vote.most, least=vote.least)


async def simulate_debates(
    folder: str | os.PathLike[str],
    fault: str | None,
    *,
    tuples: int = 60,
    referees: int = 3,
    rounds: int = 2,
    seed: int = 0,
) -> str:
    """Record debates in a folder, and return the name of the referee that has the fault, if there is one."""
    random = Random(f"{fault} {seed}")
    truth = {
        f"The mayor {random.choice(_VERBS)} plan {number} on {random.choice(_TOPICS)}.": random.gauss()
        for number in range(2 * tuples)
    }
    names = [f"referee_{number}" for number in range(1, referees + 1)]
    culprit = random.choice(names)
    has_tools = fault in ("tool_failed", "tool_looped") or (fault is None and seed % 4 == 0)
    tool = Tool(look_up, ToolLimits()) if has_tools else None
    seated = [_Referee(name, truth, fault if name == culprit else None, tool) for name in names]
    panel = Panel(seated, RuleJudge("judge"))

    async def debated(talk: Conversation, lineup: Lineup) -> object:
        return await debate(talk, lineup, panel, rounds=rounds)

    lineups = [Lineup(bias="political", texts=tuple(random.sample(list(truth), 4))) for _ in range(tuples)]
    async with Engine(folder) as engine:
        async for _ in engine.map(debated, lineups):
            pass
    return culprit
