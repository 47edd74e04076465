"""Running totals of calls, tokens and cost, so that a summary need not read the whole transcript."""

from collections.abc import Iterable
from dataclasses import replace

from evenhand.core.calls import Price
from evenhand.transcript import Spending


class Accounts:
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
