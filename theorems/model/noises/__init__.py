"""The built-in noise laws. Importing one registers its kind."""

from theorems.model.noises.pareto import LogPareto, Pareto
from theorems.model.noises.stable import Gaussian, StableNoise
from theorems.model.noises.student import Student

__all__ = ["Gaussian", "LogPareto", "Pareto", "StableNoise", "Student"]
