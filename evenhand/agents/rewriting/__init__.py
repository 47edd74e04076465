"""The roles that remove bias: the debiaser, and the checker with the agents that it asks."""
