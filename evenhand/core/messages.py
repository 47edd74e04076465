"""What agents say to each other."""

from pydantic import BaseModel, ConfigDict


class Message(BaseModel):
    """A frozen pydantic model. Subclass it for each request and each reply."""

    model_config = ConfigDict(frozen=True)
