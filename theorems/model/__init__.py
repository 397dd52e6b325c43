"""What is run: schedules, noise laws, problems, and the scenario that joins them."""
