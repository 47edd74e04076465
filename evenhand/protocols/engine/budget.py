"""What a folder has spent, and the caps on calls and cost, which also count calls in flight."""

import asyncio
import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from evenhand.core.calls import Call, Price
from evenhand.core.errors import BudgetExceeded, UsageError
from evenhand.core.models import Model
from evenhand.transcript import Spending


class Accounts:
    """Running totals of calls, tokens and cost, so that a summary need not read the whole transcript."""

    def __init__(self, past: Iterable[Spending]) -> None:
        self._lines: dict[tuple[str, str, bool], Spending] = {}
        for line in past:
            self.add(line)

    def add(self, new: Spending) -> None:
        key = new.agent, new.model, new.cost is None
        if old := self._lines.get(key):
            cost = None if old.cost is None or new.cost is None else old.cost + new.cost
            new = Spending(
                new.agent, new.model, new.metered, old.calls + new.calls, old.usage + new.usage, cost
            )
        self._lines[key] = new

    def learn_price(self, model: str, price: Price) -> None:
        """Put a cost on the calls that were made before the model's price was known."""
        for key, line in list(self._lines.items()):
            if line.model == model and line.cost is None:
                self.add(replace(self._lines.pop(key), cost=price.cost(line.usage)))

    def lines(self) -> list[Spending]:
        return [self._lines[key] for key in sorted(self._lines)]


_UNPRICED = ("web_search_options", "search_parameters", "plugins", "models", "audio")
"""Settings that bring fees for searches, other models to fall back on, or dearer kinds of token."""


class Spend(NamedTuple):
    calls: int = 0
    cost: float = 0.0

    def plus(self, calls: int, cost: float) -> "Spend":
        return Spend(self.calls + calls, self.cost + cost)


class Budget:
    """A call reserves the most that it could cost, and gives the rest back when it lands."""

    def __init__(
        self, max_calls: int | None, max_cost: float | None, accounts: Accounts, promised: dict[str, float]
    ) -> None:
        self._max_calls = math.inf if max_calls is None else max_calls
        self._max_cost = math.inf if max_cost is None else max_cost
        self._accounts = accounts
        self._held = Spend()
        self._promised = promised
        """The worst cases of calls that wait in a batch, which will be paid for whatever happens here."""
        self._promised_cost = sum(promised.values())
        self._line = asyncio.Lock()
        self._settled = asyncio.Event()

    def covers(self, conversations: int, each: Spend) -> bool:
        return self._fits(conversations * each.calls, conversations * each.cost)

    async def reserve(self, key: str, model: Model, call: Call) -> float | None:
        """Hold the worst case for a call, to be handed to `settle`. None if a batch must come back first."""
        if model.batch and key in self._promised:
            worst = self.withdraw(key)
            self._held = self._held.plus(1, worst)
            return worst
        worst = self._worst_case(model, call)
        async with self._line:
            while not self._fits(self._held.calls + 1, self._held.cost + worst):
                if not self._held.calls:
                    if self._promised:
                        return None
                    raise self.exceeded()
                self._settled.clear()
                await self._settled.wait()
            self._held = self._held.plus(1, worst)
        return worst

    def settle(self, reserved: float) -> None:
        """Call it once the accounts hold what the call really cost."""
        self._held = self._held.plus(-1, -reserved)
        self._settled.set()

    def promise(self, key: str, reserved: float) -> None:
        self._promised[key] = reserved
        self._promised_cost += reserved

    def withdraw(self, key: str) -> float:
        """Stop holding room for a call in a batch, and return how much that was."""
        self._promised_cost -= (worst := self._promised.pop(key))
        return worst

    def spent(self) -> Spend:
        lines = [line for line in self._accounts.lines() if line.metered]
        return Spend(sum(line.calls for line in lines), sum(line.cost or 0.0 for line in lines))

    def _fits(self, calls: int, cost: float) -> bool:
        needed = self.spent().plus(calls + len(self._promised), cost + self._promised_cost)
        return needed.calls <= self._max_calls and needed.cost <= self._max_cost

    def _worst_case(self, model: Model, call: Call) -> float:
        if self._max_cost < math.inf and model.price is None:
            raise unknown_price(model.name)
        if self._max_cost < math.inf and (setting := _unpriced_setting(call)):
            raise UsageError(
                f"--max-cost cannot bound what {setting} adds to the price of {model.name}; "
                f"remove {setting}, or use --max-calls."
            )
        return worst_case(model, call) if self._max_cost < math.inf or model.batch else 0.0

    def exceeded(self) -> BudgetExceeded:
        spent, waiting = self.spent(), len(self._promised)
        if spent.calls + waiting >= self._max_calls:
            more = f", with {waiting:,} more in batches" if waiting else ""
            return BudgetExceeded(f"Stopped after {spent.calls:,} calls{more}; raise --max-calls to go on.")
        held = f", with ${self._promised_cost:,.4f} held for calls in batches" if waiting else ""
        return BudgetExceeded(
            f"Stopped at ${spent.cost:,.4f}{held}, since one more call could pass ${self._max_cost:g}; "
            "raise --max-cost to go on."
        )


def worst_case(model: Model, call: Call) -> float:
    return model.price.cost(call.highest_usage()) if model.price else 0.0


def _unpriced_setting(call: Call) -> str | None:
    """A setting with which a call can cost more than its tokens at the model's price."""
    if call.sampling.get("service_tier") not in (None, "auto", "default", "flex"):
        return "service_tier"
    return next((name for name in _UNPRICED if call.sampling.get(name) is not None), None)


def unknown_price(model: str) -> UsageError:
    return UsageError(
        f"--max-cost needs the price of {model}; give it in the config, as "
        "price = { input = 0.5, output = 2 } in dollars for a million tokens, or use --max-calls."
    )
