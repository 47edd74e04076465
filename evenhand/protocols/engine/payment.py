"""Counting every attempt at one call against the budget, also those that never give a reply."""

from typing import Any

from evenhand.core.calls import Call, Usage
from evenhand.core.encoding import encode
from evenhand.core.errors import BudgetExceeded
from evenhand.core.models import Model, Report
from evenhand.protocols.engine.conversation_log import ConversationLog
from evenhand.transcript import Kind, Spending


class Payment:
    """The budget that one call holds, and the charges that it leaves in the transcript.

    Under a cap, a charge for the call's highest cost is committed before it is sent. The call's own event
    settles that charge, so only one that was abandoned goes on counting.
    """

    def __init__(
        self, log: ConversationLog, key: str, agent: str, model: Model, call: Call, ticket: str | None
    ) -> None:
        self.report = Report(ticket=ticket, before_sending=self._before_sending)
        self._log, self._key, self._agent, self._model, self._call = log, key, agent, model, call
        self._budget = log.run.budget if model.metered else None
        self._held: float | None = None
        self._is_sent = False
        self._reservation: dict[str, int] = {}

    async def hold(self) -> bool:
        """Hold the call's highest cost in the budget. False if a batch must come back first."""
        if self._budget:
            self._held = await self._budget.reserve(self._key, self._model, self._call)
        return self._budget is None or self._held is not None

    def settle(self, usage: Usage) -> dict[str, Any]:
        """Count the attempt that ended the call, and return the fields that its event needs."""
        cost, settles = self._cost(usage), self._reservation
        self._log.run.accounts.add(
            Spending(self._agent, self._model.name, self._model.metered, 1, usage, cost)
        )
        self._is_sent, self._reservation, self.report.billed = False, {}, None
        return {"cost": cost, **settles}

    def charge_billed(self) -> None:
        """Count an attempt that gave no reply, if the model says that it may be billed."""
        if self.report.billed:
            self._charge(self.report.billed)

    def close(self, *, abandoned: bool) -> None:
        """Give back the budget. An attempt that was abandoned in flight counts at its highest cost."""
        try:
            self.charge_billed()
            if self._is_sent and abandoned:
                self._charge(self._call.highest_usage())
            elif self._reservation:  # The provider turned it down, and does not bill it.
                self._write(self._reservation)
        finally:
            self._release()

    async def _before_sending(self) -> None:
        run = self._log.run
        if run.stopped and not isinstance(run.stopped, BudgetExceeded):
            raise run.stopped
        if self._model.batch or not self._model.metered:
            return
        if self.report.billed:
            self.charge_billed()
            self._release()
            if self._budget and not await self.hold():
                raise self._budget.exceeded()
        if self._budget and not self._reservation:
            self._reservation = {"settles": self._write(self._describe(self._call.highest_usage()))}
            await run.transcript.commit()
        self._is_sent = True

    def _charge(self, usage: Usage) -> None:
        self._write(self._describe(usage) | self.settle(usage))

    def _describe(self, usage: Usage) -> dict[str, Any]:
        return {"agent": self._agent, "model": self._model.name, "usage": usage, "cost": self._cost(usage)}

    def _write(self, body: dict[str, Any]) -> int:
        return self._log.write(Kind.CHARGE, Kind.CHARGE, encode(body), shared=True)

    def _cost(self, usage: Usage) -> float | None:
        return self._model.price.cost(usage) if self._model.price else None

    def _release(self) -> None:
        if self._budget and self._held is not None:
            self._budget.settle(self._held)
        self._held = None
