"""Counts of cases, and how surely one is above a share or above another count."""

from dataclasses import dataclass, field

from scipy.special import betainc

_EXAMPLES = 5


@dataclass
class Count:
    """Cases out of chances. Those of one conversation go together, so it is conversations that weigh."""

    cases: int = 0
    chances: int = 0
    conversations: int = 0
    examples: list[int] = field(default_factory=list)
    _last: int = -1

    def add(self, conversation: int, found: bool) -> None:
        self.chances += 1
        self.conversations += conversation != self._last
        self._last = conversation
        if found:
            self.cases += 1
            if len(self.examples) < _EXAMPLES and conversation not in self.examples:
                self.examples.append(conversation)

    @property
    def share(self) -> float:
        return self.cases / self.chances if self.chances else 0.0

    def p_above(self, share: float) -> float:
        """The binomial chance of so many cases or more, were the true share this one."""
        cases = self.share * self.conversations
        return float(betainc(cases, self.conversations - cases + 1, share)) if cases else 1.0

    def p_above_other(self, other: "Count") -> float:
        """The same against another count, by Fisher's exact test."""
        from scipy.stats import hypergeom

        if not other.conversations:
            return 1.0
        ours, theirs = (round(each.share * each.conversations) for each in (self, other))
        total = self.conversations + other.conversations
        return float(hypergeom.sf(ours - 1, total, ours + theirs, self.conversations))
