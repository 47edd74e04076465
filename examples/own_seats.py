"""A referee and an annotation protocol of your own. docs/annotate.md shows how to name them."""

from evenhand import Agent, Context, Conversation, Lineup, Panel, Vote


class Longest(Agent[Lineup, Vote]):
    async def respond(self, lineup: Lineup, context: Context) -> Vote:
        return lineup.vote_by([len(text) for text in lineup.texts], reason="It is the wordiest.")


async def first_only(talk: Conversation, lineup: Lineup, panel: Panel) -> list[Vote]:
    return [await talk.ask(panel.referees[0], lineup)]
