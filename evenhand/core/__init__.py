"""The types that every other package uses: messages, calls, models, errors and versions."""
