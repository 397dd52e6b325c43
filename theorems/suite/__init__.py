"""Runs every theorem over scenarios, under one false-alarm budget."""
