"""The stable law, its fit, and inversion of characteristic functions. Knows nothing of SGD."""
