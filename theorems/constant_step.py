"""Heavy tails out of Gaussian data, at a constant step and batch.

Statement. SGD on Gaussian linear regression has a stationary law whose tail index α solves
h(α) = 1, where h(s) = E[((1 − ηX)² + η²XY)^(s/2)], η = γσ²/b, X ~ χ²_b and Y ~ χ²_{d−1}.

Assumptions. Plain SGD on `regression` with A = σ²I and `gaussian` noise; ρ = r = 0; and h′(0) < 0.

Symbols. γ is `learning_rate.initial`, b is `batch.initial`, and d is the dimension.

Checked. α solves h(α) = 1, for an h that has its closed form at 2. Hill's estimate on ‖θ_N − θ*‖
is within 15% of α, and it moves as α does when the learning rate, the batch size or the dimension
changes.

Not shown by a pass. There is no exact law here, so Hill's bias is covered by the margin alone.

Reference. Kesten (1973); Gürbüzbalaban, Şimşekli and Zhu (2021).
"""

import math
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy import special

from theorems.arrays import Floats
from theorems.blas import default_float_errors
from theorems.checks.conditions import broken, outside_the_model, symbols, unmet, update_text
from theorems.checks.figures import hill_plot, series, tail_plot
from theorems.checks.formula_probes import near
from theorems.checks.judging import (
    EQUIVALENCE_ERROR,
    RETRIES,
    Finding,
    Probe,
    not_applicable,
    shown_if,
)
from theorems.checks.theorem import Description, Theorem
from theorems.checks.trial import Sampler, Trial
from theorems.errors import InputError, NotApplicable
from theorems.inference.hill import descending_magnitudes, hill_estimates, hill_interval
from theorems.laws.kesten import kesten_index, log_moment, lyapunov_exponent
from theorems.model.problems import Regression
from theorems.model.scenario import Scenario
from theorems.results import Assumption, Axis, Estimate, Figure, Subject

MARGIN = 0.15  # of α; it covers Hill's bias
_TOP_SHARE, _FEWEST_TOP = 100, 20  # Hill's estimate uses the largest hundredth of the errors
_SLOWER, _LARGER = 0.85, 1.2  # the changes of rate and batch: enough to move α by about a third
_NEEDS = "Hill's estimate needs both steps enough for the tail to form, and many replicates"


def _stationarity(eta: float, batch_size: int, dimension: int) -> Assumption:
    slope = lyapunov_exponent(eta, batch_size, dimension)
    return Assumption(
        condition="h′(0) < 0, for a stationary law", numbers=f"h′(0) = {slope:.3g}", holds=slope < 0
    )


@default_float_errors()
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
    """η, b and d."""
    gamma, b = symbols(scenario).c, int(scenario.batch.at(1))
    return gamma * scenario.problem.jacobian[0, 0] / b, b, scenario.dimension


def _sizes(scenario: Scenario, trial: Trial) -> Floats:
    errors = trial.paths(scenario, linearised=False).iterate_errors[-1]
    return np.asarray(np.linalg.norm(errors, axis=1))


def _hill(scenario: Scenario, trial: Trial) -> tuple[float, int]:
    sizes = _sizes(scenario, trial)
    k = max(_FEWEST_TOP, sizes.size // _TOP_SHARE)
    tiny = np.finfo(float).tiny  # a frozen run's errors are all zero
    return float(hill_estimates(descending_magnitudes(sizes + tiny)[: k + 1])[-1]), k


def _against_band(title: str, k: int, found: float, low: float, high: float) -> Figure:
    return Figure(
        title=title,
        caption="From the k largest errors at the last step. It must lie in the band.",
        x=Axis(label="k, the number of largest values"),
        y=Axis(label=title),
        series=[
            series("allowed", "band", [0, 2 * k], low, max(low, high)),
            series("observed", "observed", [k], [found]),
        ],
    )


def solves_its_equation(scenario: Scenario, alpha: float) -> Finding:
    eta, b, d = _parameters(scenario)
    h_at_2 = 1 - 2 * eta * b + eta**2 * b * (b + d + 1)
    misses = log_moment(alpha, eta, b, d), log_moment(2, eta, b, d) - math.log(h_at_2)
    detail = "h(α) must be 1, and h(2) its closed form"
    return near("error in log h", 0, max(misses, key=abs), 1e-6, detail)


def hill_agrees(scenario: Scenario, alpha: float, trial: Trial) -> Finding:
    estimate, k = _hill(scenario, trial)
    # For a Pareto tail of index a, k·a/estimate is Gamma(k).
    low, high = (k * alpha * factor for factor in (1 - MARGIN, 1 + MARGIN))
    least = low / special.gammaincinv(k, EQUIVALENCE_ERROR)
    most = high / special.gammainccinv(k, EQUIVALENCE_ERROR)
    shown, stated = least <= estimate <= most, scenario.expect.near_limit
    pvalue = 2 * min(special.gammaincc(k, low / estimate), special.gammainc(k, high / estimate))
    near_enough = abs(estimate / alpha - 1) < MARGIN
    return Finding(
        "Hill estimate",
        alpha,
        estimate,
        min(1.0, pvalue) if stated else None,
        f"k = {k}; {'within' if shown else 'not shown within'} {MARGIN:.0%}",
        shown_if(shown),
        retry=stated or (near_enough and trial.stage.number < RETRIES),
        advice=lambda: _NEEDS,
        figure=lambda _: _against_band("Hill estimate", k, estimate, least, most),
    )


def hill_moves(scenario: Scenario, other: Scenario, ratio: float, trial: Trial) -> Finding:
    """Does Hill's estimate move the way that α does? `ratio` is the other's α over this one's."""
    (here, k), (there, _) = _hill(scenario, trial), _hill(other, trial)
    # Two estimates of one index have a ratio that is F(2k, 2k).
    way = math.copysign(1, ratio - 1)
    moved = there / here if math.isfinite(here + there) else 1.0
    needed, agreement = special.fdtri(2 * k, 2 * k, 1 - EQUIVALENCE_ERROR), moved**way
    stated, (eta, b, d) = scenario.expect.near_limit, _parameters(other)
    band = sorted([needed**way, (2 * max(needed, agreement)) ** way])
    return Finding(
        "ratio of tail indices",
        ratio,
        moved,
        float(special.fdtr(2 * k, 2 * k, agreement)) if stated else None,
        f"at γσ² = {eta * b:.4g}, b = {b}, d = {d}",
        shown_if(agreement >= needed),
        retry=stated or (agreement > 1 and trial.stage.number < RETRIES),
        advice=lambda: _NEEDS,
        figure=lambda _: _against_band("Ratio of Hill estimates", k, moved, *band),
    )


class ConstantStep(Theorem):
    name = "constant_step"
    title = "Constant step and batch"
    statement = (
        "On Gaussian regression, a constant step and batch make heavy tails out of light-tailed "
        "data (Kesten; Gürbüzbalaban, Şimşekli and Zhu). The tail index α solves:"
    )
    formulas: ClassVar[list[str]] = [
        r"\mathbb{E}\left[\left((1-\eta X)^2+\eta^2XY\right)^{\alpha/2}\right]=1",
        r"\eta=\gamma\sigma^2/b,\quad X\sim\chi^2_b,\quad Y\sim\chi^2_{d-1}",
    ]

    def assumptions(self, scenario: Scenario) -> list[Assumption]:
        if not scenario.update.is_plain:
            return broken("plain SGD", update_text(scenario))
        if failing := outside_the_model(scenario):
            return failing
        problem, (_, _, rho, r) = scenario.problem, symbols(scenario)
        kinds = [part.model_dump()["kind"] for part in (problem, scenario.noise)]
        needed = [
            Assumption(
                condition="regression with gaussian noise",
                numbers="it is a sampled problem"
                if scenario.sampled
                else f"it is {kinds[0]} with {kinds[1]} noise",
                holds=kinds == ["regression", "gaussian"],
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

    def predict(self, scenario: Scenario) -> dict[str, Any]:
        return {"tail_index": kesten_index(*_parameters(scenario))}

    def probes(self, scenario: Scenario, sampler: Sampler) -> list[Probe[Trial]]:
        _, b, d = parameters = _parameters(scenario)
        alpha = kesten_index(*parameters)
        other_d = d - max(1, d // 5) if d > 1 else 2
        hessian = scenario.problem.jacobian[0, 0] * np.eye(other_d)
        changes: dict[str, dict[str, object]] = {
            "learning rate": {"learning_rate": _SLOWER * symbols(scenario).c},
            "batch size": {"batch": math.ceil(_LARGER * b)},
            "dimension": {"problem": Regression(hessian=hessian.tolist()), "start": None},
        }
        probes: list[Probe[Trial]] = [
            Probe("root", lambda _: solves_its_equation(scenario, alpha), Subject.FORMULAS, True),
            Probe("Hill", partial(hill_agrees, scenario, alpha), quiet=True),
        ]
        for what, change in changes.items():
            other, name = scenario.replace(**change), f"moves with {what}"
            if reason := unmet(self.assumptions(other)):
                probes.append(not_applicable(name, f"the changed scenario {reason}"))
            else:
                ratio = kesten_index(*_parameters(other)) / alpha
                probes.append(Probe(name, partial(hill_moves, scenario, other, ratio), quiet=True))
        return probes

    def describe(self, scenario: Scenario, trial: Trial) -> Description:
        alpha, sizes = kesten_index(*_parameters(scenario)), _sizes(scenario, trial)
        observed, k = _hill(scenario, trial)
        interval = tuple(hill_interval(observed, k))
        estimate = Estimate(
            name="Hill tail index", predicted=alpha, observed=observed, interval=interval
        )
        return [estimate], [tail_plot(sizes, {}), hill_plot(sizes, alpha, "predicted α", judged=k)]


THEOREM = ConstantStep()
check = THEOREM.check
