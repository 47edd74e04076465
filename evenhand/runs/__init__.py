"""The runner under every workflow: folder, settings, stages, dry run, outputs, and reading a run back."""
