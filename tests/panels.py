"""Simulated panels that many tests use."""

from random import Random

from evenhand import Agent, ComparingReferee, Panel, Passage, Reading, ReadingReferee
from evenhand.config.presets import references
from evenhand.testing import PlantedOrder, ScriptedModel


def comparers(truth, *noises, **options):
    models = [
        ScriptedModel(PlantedOrder(truth, noise=noise, seed=n), **options) for n, noise in enumerate(noises)
    ]
    return Panel([ComparingReferee(f"referee_{n}", model) for n, model in enumerate(models)])


def calls(panel):
    return sum(len(referee.model.calls) for referee in panel.referees)


class NoisyReader(Agent[Passage, Reading]):
    shareable = True

    def __init__(self, name, truth, noise):
        super().__init__(name)
        self.truth = {text: 1 if biased else -1 for text, biased in references("political").items()} | truth
        self.noise = noise

    async def respond(self, passage, context):
        return Reading(score=Random(self.name + passage.text).gauss(self.truth[passage.text], self.noise))


def readers(truth, *noises):
    return Panel([ReadingReferee(NoisyReader(f"reader_{n}", truth, noise)) for n, noise in enumerate(noises)])
