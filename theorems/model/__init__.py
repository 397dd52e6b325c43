"""What is run: noise laws, problems, and the scenario that joins them."""
