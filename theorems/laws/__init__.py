"""The law of the linear recursion after finitely many steps, and its limits."""
