"""The engine, and who speaks when."""
