"""What can go wrong, sorted by who can fix it and how much work it stops."""


class EvenhandError(Exception):
    """Base of every error that Evenhand raises on purpose."""


class UsageError(EvenhandError):
    """The user's mistake. It stops the run, and its message names the fix."""


class WouldPayAgain(UsageError):
    """An upgrade would have a folder pay for work that it holds, and `pay_again` was not given."""


class RunStopped(EvenhandError):
    """The run cannot go on for now. Nothing recorded is lost, and running again resumes it."""


class BudgetExceeded(RunStopped):
    """One more call could pass `max_cost` or `max_calls`."""


class ConversationError(EvenhandError):
    """One conversation got no usable answer. The others go on."""


class CallFailed(ConversationError):
    """The model could not answer this call: it is too long, say, or it kept timing out."""


class TooLong(CallFailed):
    """The call is longer than the model takes. It does not show that the model has stopped working."""


class InvalidReply(ConversationError):
    """The model kept giving replies that the agent could not accept."""


class Refusal(ConversationError):
    """The model, or its provider's filter, declined to answer."""


class Waiting(EvenhandError):
    """Raised by an agent or a model whose answer comes much later, from a person or a batch.

    The conversation unwinds, and is run again from the record when the answer is in.
    `ticket` is kept in the transcript, and a model finds it again in `Report.ticket`.
    """

    def __init__(self, ticket: str | None = None) -> None:
        super().__init__("the answer comes later")
        self.ticket = ticket
        self.claimed = False
        """The engine has noted who waits, so the agents that this passes through add no question."""
