"""The messages that pass between an agent and one of its tools."""

from evenhand.core.messages import Message, unsent_docstring


@unsent_docstring
class ToolCall(Message):
    """A model's request to run a tool."""

    arguments: str
    """JSON, as the model wrote it."""


@unsent_docstring
class ToolResult(Message):
    """What a tool returned, or how it failed, as text for the model."""

    result: str
    failed: bool = False
    """If so, `result` is the error's type, a colon and its message."""

    @property
    def error_type(self) -> str | None:
        return self.result.partition(":")[0] if self.failed else None
