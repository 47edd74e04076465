"""The ticks of the findings' plots."""

import pytest

from evenhand.analysis.svg import ticks


@pytest.mark.parametrize(
    ("low", "high", "labels"),
    [
        (-0.31, 0.47, "-0.2 0.0 0.2 0.4"),
        (-0.013, 0.002, "-0.010 -0.005 0.000"),
        (0, 0.3, "0.00 0.05 0.10 0.15 0.20 0.25 0.30"),
        (1, 5, "1 2 3 4 5"),
        (0, 2400, "0 500 1,000 1,500 2,000"),
        (0, 0, "0.0"),
    ],
)
def test_ticks_are_round_and_labelled_with_their_own_values(low, high, labels):
    found = ticks(low, high)
    assert [*found.values()] == labels.split()
    assert [*found] == pytest.approx([float(label.replace(",", "")) for label in labels.split()])
