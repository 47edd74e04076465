"""The panels of local readers that run when no model is named."""

from evenhand.agents.reader import Reader, ReadingReferee, Wording
from evenhand.models import LocalModel
from evenhand.protocols.panel import Panel

DEBERTA = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
FLAN = "google/flan-t5-base"


def local_panel(bias: str) -> Panel:
    deberta, flan = LocalModel(DEBERTA), LocalModel(FLAN)
    readers = [
        Reader("deberta", deberta, [Wording(["This text is biased."])]),
        Reader("deberta2", deberta, [Wording(["The writer is scornful."])]),
        Reader(
            "flan",
            flan,
            [
                Wording(
                    ["opinionated", "neutral"],
                    "Text: {text}\n\nIs the wording of this text opinionated or neutral?",
                )
            ],
        ),
    ]
    return Panel([ReadingReferee(reader) for reader in readers])
