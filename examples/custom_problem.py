"""A problem of your own: a quadratic plus log cosh.  Run:  python examples/custom_problem.py"""

import numpy as np

import theorems


class LogCosh(theorems.AdditiveProblem):
    kind = "log-cosh"

    strength: float = 0.5

    def drift(self, errors):
        return errors @ np.array(self.hessian) + self.strength * np.tanh(errors)

    @property
    def jacobian(self):
        """The drift's derivative at the minimizer."""
        return np.array(self.hessian) + self.strength * np.eye(self.dimension)

    @property
    def curvature_range(self):
        """Bounds on that derivative's eigenvalues everywhere."""
        eigenvalues = np.linalg.eigvalsh(self.hessian)
        return eigenvalues[0], eigenvalues[-1] + self.strength


scenario = theorems.Scenario(
    name="log-cosh",
    steps=200,
    problem=LogCosh(),
    noise={"kind": "stable", "alpha": 1.5, "scale": 0.3},
    learning_rate={"initial": 1.0, "decay": 0.7},
    batch={"growth": 0.5},
)

if __name__ == "__main__":
    results = theorems.validate(scenario)
    print(results)
    raise SystemExit(results.exit_status)
