"""Runs SGD: the recursion, blocks of replicates, and workers."""
