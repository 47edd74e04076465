"""The protocols by which a panel votes on a tuple of texts, or rates one text alone."""
