"""InterFair's tables."""
