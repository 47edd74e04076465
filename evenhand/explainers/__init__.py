"""Classifiers that can say which words drove them. Only modules that need torch import it."""
