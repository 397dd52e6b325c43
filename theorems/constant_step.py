"""Heavy tails out of Gaussian data, at a constant step and batch.

Statement. SGD on Gaussian linear regression has a stationary law whose tail index α solves
h(α) = 1, where h(s) = E[((1 − ηX)² + η²XY)^(s/2)], η = γσ²/b, X ~ χ²_b and Y ~ χ²_{d−1}.

Assumptions. `regression` with A = σ²I and `gaussian` noise; ρ = r = 0; and h′(0) < 0.

Symbols. γ is `learning_rate.initial`, b is `batch.initial`, and d is the dimension.

Checked. Hill's estimate on ‖θ_N − θ*‖ is within 15% of α, and it moves as α does when the learning
rate, the batch size or the dimension changes.

Not shown by a pass. There is no exact law here, so Hill's bias is covered by the margin alone.

Reference. Kesten (1973); Gürbüzbalaban, Şimşekli and Zhu (2021).
"""

import math
from functools import partial

import numpy as np
from scipy import special

from theorems.arrays import Floats
from theorems.checks.figures import hill_plot, tail_plot
from theorems.checks.judging import EQUIVALENCE_ERROR, Finding, Probe, not_applicable
from theorems.checks.theorem import Description, Theorem, unmet
from theorems.checks.trial import Trial
from theorems.errors import InputError, NotApplicable
from theorems.inference.hill import descending_magnitudes, hill_estimates, hill_interval
from theorems.laws.kesten import kesten_index, lyapunov_exponent
from theorems.model.problems import Regression
from theorems.model.scenario import Scenario
from theorems.results import Assumption, Estimate, Verdict

MARGIN = 0.15


def _stationarity(eta: float, batch_size: int, dimension: int) -> Assumption:
    slope = lyapunov_exponent(eta, batch_size, dimension)
    return Assumption(
        condition="h′(0) < 0, for a stationary law", numbers=f"h′(0) = {slope:.3g}", holds=slope < 0
    )


def tail_index(learning_rate: float, batch_size: int, dimension: int, variance: float = 1) -> float:
    """The tail index of the stationary law, for inputs x ~ N(0, variance·I)."""
    if not all(size >= 1 and size % 1 == 0 for size in (batch_size, dimension)):
        raise InputError("batch_size and dimension must be positive whole numbers")
    if not (variance > 0 and 0 < learning_rate * variance < math.inf):
        raise InputError("learning_rate and variance must be positive and finite")
    parameters = learning_rate * variance / batch_size, int(batch_size), int(dimension)
    if reason := unmet([_stationarity(*parameters)]):
        raise NotApplicable(f"constant_step {reason}")
    return kesten_index(*parameters)


def _parameters(scenario: Scenario) -> tuple[float, int, int]:
    batch = int(scenario.batch.at(1))
    return (
        scenario.learning_rate.initial * scenario.problem.hessian[0][0] / batch,
        batch,
        scenario.dimension,
    )


def assumptions(scenario: Scenario) -> list[Assumption]:
    problem, noise = scenario.problem, scenario.noise
    rho, r = scenario.learning_rate.decay, scenario.batch.growth
    kinds = [part.model_dump()["kind"] for part in (problem, noise)]
    needed = [
        Assumption(
            condition="regression with gaussian noise",
            numbers=f"it is {kinds[0]} with {kinds[1]} noise",
            holds=isinstance(problem, Regression) and kinds[1] == "gaussian",
        ),
        Assumption(
            condition="ρ = r = 0", numbers=f"ρ = {rho:g} and r = {r:g}", holds=rho == r == 0
        ),
    ]
    if not unmet(needed):
        low, high = problem.curvature_range
        numbers = f"its eigenvalues run from {low:.4g} to {high:.4g}"
        needed.append(
            Assumption(condition="A = σ²I", numbers=numbers, holds=math.isclose(low, high))
        )
    return needed if unmet(needed) else [*needed, _stationarity(*_parameters(scenario))]


def _sizes(scenario: Scenario, trial: Trial) -> Floats:
    errors = trial.paths(scenario, linearised=False).iterate_errors[-1]
    return np.asarray(np.linalg.norm(errors, axis=1))


def _hill(scenario: Scenario, trial: Trial) -> tuple[float, int]:
    sizes = _sizes(scenario, trial)
    k = max(20, sizes.size // 100)
    return float(hill_estimates(descending_magnitudes(sizes + 1e-300)[: k + 1])[-1]), k


def hill_agrees(scenario: Scenario, alpha: float, trial: Trial) -> Finding:
    estimate, k = _hill(scenario, trial)
    # For a Pareto tail of index a, k·a/estimate is Gamma(k).
    low, high = (k * alpha * factor / estimate for factor in (1 - MARGIN, 1 + MARGIN))
    shown = max(special.gammainc(k, low), special.gammaincc(k, high)) <= EQUIVALENCE_ERROR
    pvalue = min(1.0, 2 * special.gammaincc(k, low), 2 * special.gammainc(k, high))
    outcome = "within" if shown else "more steps or replicates would show it within"
    detail = f"k = {k}; {outcome} {MARGIN:.0%}"
    stated = scenario.expect.near_limit
    verdict = Verdict.PASSED if shown else Verdict.INCONCLUSIVE
    return Finding(
        "Hill estimate", alpha, estimate, pvalue if stated else None, detail, verdict, stated
    )


def hill_moves(scenario: Scenario, other: Scenario, ratio: float, trial: Trial) -> Finding:
    """Does Hill's estimate move the way that α does? `ratio` is the other's α over this one's."""
    (here, k), (there, _) = _hill(scenario, trial), _hill(other, trial)
    # Two estimates of one index have a ratio that is F(2k, 2k).
    agreement = (there / here) ** math.copysign(1, ratio - 1)
    shown = special.fdtrc(2 * k, 2 * k, agreement) <= EQUIVALENCE_ERROR
    eta, b, d = _parameters(other)
    detail = f"at γσ² = {eta * b:.4g}, b = {b}, d = {d}" + (
        "" if shown else "; more replicates would settle it"
    )
    stated = scenario.expect.near_limit
    pvalue = float(special.fdtr(2 * k, 2 * k, agreement)) if stated else None
    verdict = Verdict.PASSED if shown else Verdict.INCONCLUSIVE
    return Finding("ratio of tail indices", ratio, there / here, pvalue, detail, verdict, stated)


def _probes(scenario: Scenario) -> list[Probe[Trial]]:
    _, batch, d = parameters = _parameters(scenario)
    alpha = kesten_index(*parameters)
    other_d = d - max(1, d // 5) if d > 1 else 2
    hessian = scenario.problem.hessian[0][0] * np.eye(other_d)
    changes: dict[str, dict[str, object]] = {
        "learning rate": {"learning_rate": {"initial": 0.85 * scenario.learning_rate.initial}},
        "batch size": {"batch": {"initial": math.ceil(1.2 * batch)}},
        "dimension": {"problem": Regression(hessian=hessian.tolist()), "start": None},
    }
    probes = [Probe("Hill", partial(hill_agrees, scenario, alpha))]
    for what, change in changes.items():
        other, name = scenario.replace(**change), f"moves with {what}"
        if reason := unmet(assumptions(other)):
            probes.append(not_applicable(name, f"the changed scenario {reason}"))
        else:
            ratio = kesten_index(*_parameters(other)) / alpha
            probes.append(Probe(name, partial(hill_moves, scenario, other, ratio)))
    return probes


def _describe(scenario: Scenario, trial: Trial) -> Description:
    alpha, sizes = kesten_index(*_parameters(scenario)), _sizes(scenario, trial)
    observed, k = _hill(scenario, trial)
    interval = tuple(hill_interval(observed, k))
    estimate = Estimate(
        name="Hill tail index", predicted=alpha, observed=observed, interval=interval
    )
    return [estimate], [tail_plot(sizes, {}), hill_plot(sizes, alpha, "predicted α")]


THEOREM = Theorem(
    name="constant_step",
    title="Constant step and batch",
    statement="On Gaussian regression, a constant step and batch make heavy tails out of "
    "light-tailed data (Kesten; Gürbüzbalaban, Şimşekli and Zhu). The tail index α solves:",
    formulas=[
        r"\mathbb{E}\left[\left((1-\eta X)^2+\eta^2XY\right)^{\alpha/2}\right]=1",
        r"\eta=\gamma\sigma^2/b,\quad X\sim\chi^2_b,\quad Y\sim\chi^2_{d-1}",
    ],
    assumptions=assumptions,
    predict=lambda scenario: {"tail_index": kesten_index(*_parameters(scenario))},
    probes=_probes,
    describe=_describe,
)
check = THEOREM.check
