"""Varies a scenario's keys over a grid, and compares the rates and errors at its points."""
