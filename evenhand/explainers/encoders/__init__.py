"""Pretrained encoders for tagging names, filling masked words, similarity and classifying."""
