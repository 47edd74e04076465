"""Agents: one role a file, beside its messages and its prompt."""
