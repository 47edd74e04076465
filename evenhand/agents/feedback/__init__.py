"""The roles of InterFair: they predict from a rationale, and read a person's feedback on it."""
