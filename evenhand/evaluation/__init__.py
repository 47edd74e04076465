"""Metrics, public data sets, and the experiments behind the published figures."""
