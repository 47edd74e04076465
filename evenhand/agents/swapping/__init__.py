"""The roles of BiasAdapt, which swaps who a text mentions, and the English that they need."""
