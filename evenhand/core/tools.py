"""The messages that pass between an agent and one of its tools."""

from evenhand.core.messages import Message


class ToolCall(Message):
    arguments: str
    """JSON, as the model wrote it."""


class ToolResult(Message):
    result: str
    failed: bool = False
    """If so, `result` is the error's type, a colon and its message."""

    @property
    def error_type(self) -> str | None:
        return self.result.partition(":")[0] if self.failed else None
