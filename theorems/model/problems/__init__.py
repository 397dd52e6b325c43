"""The built-in problems. Importing one registers its kind."""

from theorems.model.problems.additive import Curved, Linear, Quadratic
from theorems.model.problems.regression import Regression

__all__ = ["Curved", "Linear", "Quadratic", "Regression"]
