"""Judges samples. Knows nothing of SGD."""
