"""A noise law of your own: stable noise plus Gaussian noise.

Run:  python examples/custom_noise.py
"""

import math

import theorems


class StablePlusGaussian(theorems.Noise):
    kind = "stable-plus-gaussian"  # scenario files can use it, once this module is imported

    gaussian: float = 0.5

    def sample(self, rng, shape):
        heavy = theorems.Stable(self.alpha, self.skew).rvs(shape, rng)
        return heavy + self.gaussian * rng.standard_normal(shape)

    def log_cf(self, t):
        return theorems.Stable(self.alpha, self.skew).log_cf(t) - (self.gaussian * t) ** 2 / 2

    def log_tail(self, log_x):
        constant = math.gamma(1 - self.alpha) * math.cos(math.pi * self.alpha / 2)
        return -self.alpha * log_x - math.log(constant)


scenario = theorems.Scenario(
    name="stable-plus-gaussian",
    steps=300,
    noise=StablePlusGaussian(alpha=1.4, skew=0.5),
    batch={"growth": 0.3},
)

if __name__ == "__main__":
    results = theorems.validate(scenario)
    print(results)
    raise SystemExit(results.exit_status)
