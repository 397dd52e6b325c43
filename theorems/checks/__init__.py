"""The checks that theorems and the gate are built from, and how they reach verdicts."""
