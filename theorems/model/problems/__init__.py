"""The built-in problems. Importing one registers its kind."""

from theorems.model.problems.additive import Curved, Quadratic
from theorems.model.problems.regression import Regression

__all__ = ["Curved", "Quadratic", "Regression"]
