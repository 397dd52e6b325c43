"""Reads tables of numbers: text, JSON, JSON Lines, Parquet and .npy."""
