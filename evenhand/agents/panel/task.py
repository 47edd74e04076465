"""A task: an attribute other than bias, by which texts are ranked."""

from typing import Annotated

from pydantic import AfterValidator, ConfigDict, StringConstraints

from evenhand.agents.kinds import KINDS
from evenhand.core.messages import Message

HEADING = "The attribute to judge is"


def _check_name(name: str) -> str:
    if not name.replace(" ", "_").replace("-", "_").isidentifier():
        raise ValueError("name the attribute in a word or two, and put the rest in description")
    if name.lower() in KINDS:
        raise ValueError(f"{name} is a built-in kind of bias; pass it as --bias, or use a longer name")
    return name


class Task(Message):
    """What is being ranked, such as hostility or formality, and what the two ends of its scale mean."""

    model_config = ConfigDict(extra="forbid")

    name: Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_check_name)]
    description: str = ""
    most: str = ""
    """What the text that is picked as most is like."""
    least: str = ""

    def render(self) -> str:
        """The task as a paragraph of a system prompt."""
        ends = (f"{end}: {words}" for end, words in (("Most", self.most), ("Least", self.least)) if words)
        return "\n".join([f"{HEADING} {self.name}. {self.description}".strip(), *ends])
