"""Quantised chat models, run by llama.cpp."""
