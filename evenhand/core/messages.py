"""What agents say to each other."""

from pydantic import BaseModel, ConfigDict, Field

UNLESS_EMPTY = Field(exclude_if=lambda value: not value)
"""For a field that a released message lacked. An empty one is not recorded, so older records still match."""


class Message(BaseModel):
    """A frozen pydantic model. Subclass it for each request and each reply."""

    model_config = ConfigDict(frozen=True)
