"""What an optimiser does: its schedules, its update and its average."""
