"""The engine, and the protocols: async functions that say which agent is asked what, and in which order."""
