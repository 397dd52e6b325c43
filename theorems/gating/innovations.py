"""Statistics of the innovations: the noise that each step implies.

Under additive stable noise, −(θ_i − θ_{i−1} + γ_i·H(θ_{i−1})) / (γ_i·b_i^(1/α−1)) is a fresh draw
of the noise law at every step, replicate and coordinate. Each test of independence multiplies a
fair sign by something that it must not depend on, so its null law is exactly binomial.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from theorems.arrays import Booleans, Floats
from theorems.checks import against_law
from theorems.checks.judging import Finding, most_suspicious
from theorems.inference.means import binomial_pvalues
from theorems.model.problem import AdditiveProblem
from theorems.model.scenario import Scenario
from theorems.stable.law import Stable

_MOST_PAIRED = 2048  # steps or replicates compared pair by pair
_LAGS = (1, 2, 3, 4)


def has_innovations(scenario: Scenario) -> bool:
    return isinstance(scenario.problem, AdditiveProblem) and scenario.noise.stable_law is not None


@dataclass(frozen=True, eq=False)
class Innovations:
    """Arrays are (step, replicate, d); `errors` are those that each step starts from."""

    values: Floats
    errors: Floats
    law: Stable

    @classmethod
    def of(cls, scenario: Scenario, iterates: Floats) -> "Innovations":
        problem, law = scenario.problem, scenario.noise.stable_law
        assert isinstance(problem, AdditiveProblem)
        assert law is not None
        start = np.broadcast_to(scenario.initial_point, (1, *iterates.shape[1:]))
        before = np.concatenate([start, iterates[:-1]])
        errors, steps = before - problem.optimum, np.arange(1, len(iterates) + 1)[:, None, None]
        drift = problem.drift(errors.reshape(-1, scenario.dimension)).reshape(errors.shape)
        noise = (before - iterates) / scenario.learning_rate.at(steps) - drift
        unit = scenario.noise.scale * scenario.batch.at(steps) ** (1 / law.alpha - 1)
        return cls(noise / unit, errors, law)

    @cached_property
    def _coins(self) -> dict[str, Floats]:
        """Two fair signs for each innovation."""
        low, middle, high = self.law.ppf([0.25, 0.5, 0.75])
        outer = (self.values < low) | (self.values > high)
        return {"sign": _signs(self.values > middle), "size": _signs(outer)}

    def pooled(self, measure: against_law.Measurement) -> Finding:
        return measure(self.values.ravel(), self.law, f"{self.values.size:,} innovations")

    def by_step(self) -> Finding:
        """Each step alone, and stretches that double in length."""
        steps, per_step = len(self.values), self.values[0].size
        starts = 2 ** np.arange(steps.bit_length()) - 1
        lengths = np.diff(starts, append=steps)
        findings = []
        for name, coins in self._coins.items():
            what = "above the median" if name == "sign" else "outside the quartiles"
            sums = coins.sum(axis=(1, 2), dtype=float)
            findings += [
                _fairness(sums, per_step, f"share {what}", lambda k: f"step {k + 1}"),
                _fairness(
                    np.add.reduceat(sums, starts),
                    lengths * per_step,
                    f"share {what}",
                    lambda k: f"steps {starts[k] + 1} to {starts[k] + lengths[k]}",
                ),
            ]
        return most_suspicious(findings)

    def across_steps(self) -> Finding:
        findings = [
            _agreement(coins[lag:] * coins[:-lag], f"{name}s {lag} steps apart")
            for name, coins in self._coins.items()
            for lag in _LAGS
            if lag < len(coins)
        ]
        by_step = self._coins["sign"].reshape(len(self.values), -1)
        return most_suspicious([*findings, _closest_pair(by_step, "steps", first=1)])

    def across_replicates(self) -> Finding:
        signs = self._coins["sign"]
        neighbours = _agreement(signs[:, 1:] * signs[:, :-1], "signs in neighbouring replicates")
        by_replicate = signs[:48].transpose(1, 0, 2).reshape(signs.shape[1], -1)
        return most_suspicious([neighbours, _closest_pair(by_replicate, "replicates", first=0)])

    def across_coordinates(self) -> Finding:
        return most_suspicious(
            _agreement(coins[..., 1:] * coins[..., :-1], f"{name}s in neighbouring coordinates")
            for name, coins in self._coins.items()
        )

    def against_state(self) -> Finding:
        """A wrong drift leaks the state into the innovations, most when the error is large."""
        return most_suspicious(
            _agreement(self._coins["sign"][1:] * known, f"the sign and {name}")
            for name, known in self._known_signs()
        )

    def _known_signs(self) -> Iterator[tuple[str, Floats]]:
        for name, state in (
            ("the error", self.errors[1:]),
            ("the last move", np.diff(self.errors, axis=0)),
        ):
            signs, sizes = _signs(state > 0), np.abs(state)
            yield f"that of {name}", signs
            # Each step's own threshold, so that it is known before that step's noise is drawn.
            typical = np.median(sizes[:, :100], axis=1, keepdims=True)
            yield f"that of {name}, where large", signs * (sizes > 4 * typical)


def _signs(positive: Booleans) -> Floats:
    return 2 * positive.astype(np.float32) - 1


def _fairness(
    sums: Floats, trials: Floats | int, quantity: str, where: Callable[[int], str]
) -> Finding:
    """The least likely of several sums of fair signs."""
    counts = np.broadcast_to(trials, sums.shape)
    pvalues = binomial_pvalues((sums + counts) / 2, counts, 0.5)
    k = int(pvalues.argmin())
    share = float((1 + sums[k] / max(counts[k], 1)) / 2)
    return Finding(quantity, 0.5, share, min(1.0, float(pvalues[k]) * sums.size), where(k))


def _agreement(products: Floats, what: str) -> Finding:
    total = np.array([products.sum(dtype=float)])
    return _fairness(total, int(np.count_nonzero(products != 0)), "agreement", lambda _: what)


def _closest_pair(signs: Floats, what: str, first: int) -> Finding:
    """The two rows whose signs agree, or disagree, the most."""
    rows = signs[:_MOST_PAIRED]
    best, pair = 0.0, (0, 0)
    for low in range(0, len(rows), 128):
        sums = rows[low : low + 128] @ rows[low:].T
        np.fill_diagonal(sums, 0)
        for flat in (int(sums.argmax()), int(sums.argmin())):
            if abs(sums.flat[flat]) > abs(best):
                best, pair = float(sums.flat[flat]), divmod(flat, sums.shape[1])
                pair = (pair[0] + low + first, pair[1] + low + first)
    n, pairs = rows.shape[1], len(rows) * (len(rows) - 1) // 2
    pvalue = min(1.0, max(pairs, 1) * float(binomial_pvalues((best + n) // 2, n, 0.5)))
    detail = f"{what} {pair[0]} and {pair[1]}, the closest of {pairs:,} pairs"
    return Finding("agreement", 0.5, (1 + best / n) / 2, pvalue, detail)
