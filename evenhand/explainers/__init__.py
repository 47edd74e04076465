"""Encoders that classify, explain, tag and compare texts. Only modules that need torch import it."""
