"""Changes to the formulas, constants and conditions, each of which the suite should notice."""

from typing import NamedTuple


class Mutant(NamedTuple):
    name: str
    file: str  # under theorems/
    old: str
    new: str
    scenario: str  # a built-in that it touches
    equivalent: str = ""  # why no test can tell it from the original


def _in(file, *rows):
    return [Mutant(name, file, *rest) for name, *rest in rows]


SKEWED, PLANE = "pareto-skewed", "stable-2d"
KAPPA = "(1 - 1 / alpha) * (1 + r) / c if"
JUMPS = "round(alpha * rho + r * (alpha - 1), 12)"
SOURCE = "2 ** (2 - p) * gamma**p * b ** (1 - p)"

MUTANTS = [
    *_in(
        "iterate_limit.py",
        ("iterates' exponent is +7", "-(1 - 1 / alpha) * (r + rho)", "7", SKEWED),
        ("iterates' exponent without r", "* (r + rho)", "* rho", SKEWED),
        ("iterates' β has the wrong sign", "beta=-n /", "beta=n /", SKEWED),
        ("iterates' σ without K", "noise.K * m", "m", SKEWED),
        ("κ without 1/c", KAPPA, "(1 - 1 / alpha) * (1 + r) if", "decay-one"),
        ("κ times c", KAPPA, "(1 - 1 / alpha) * (1 + r) * c if", "decay-one"),
        ("κ without r", KAPPA, "(1 - 1 / alpha) / c if", "decay-one"),
        ("κ with 1/α", KAPPA, "1 / alpha * (1 + r) / c if", "decay-one"),
        ("κ at every ρ", "if rho == 1 else 0.0", "if rho else 0.0", SKEWED),
        ("μ > κ/2", "round(mu / kappa, 12)", "round(2 * mu / kappa, 12)", "decay-one"),
        ("μ/2 > κ", "round(mu / kappa, 12)", "round(mu / kappa / 2, 12)", "decay-one"),
        ("μ ≥ κ", "kappa, 12) > 1", "kappa, 12) >= 1", "decay-one"),
        ("n_N without the batch", "scenario.batch.at([N]) /", "1 /", SKEWED),
        ("n_N without momentum", " * scenario.update.gain)", ")", "momentum"),
        ("w_N 2% too large", "float(n[0] / a)", "float(1.02 * n[0] / a)", SKEWED),
        ("continuous time at ρ = 0", "symbols(scenario).rho == 0", "False", "constant-rate"),
        ("iterates without r + ρ > 0", "[noise_vanishes(scenario), ", "[", "constant-step"),
        (
            "iterates without contraction",
            ", *constant_step_contracts(scenario)]",
            "]",
            "constant-rate",
        ),
    ),
    *_in(
        "average_limit.py",
        ("averages' exponent is −1/2", "-(1 - 1 / alpha) * (1 + r)", "-0.5", "pareto-unbatched"),
        ("averages' exponent without r", "* (1 + r)", "", SKEWED),
        ("averages' β has the wrong sign", "beta=-n /", "beta=n /", SKEWED),
        ("averages' σ without K", "noise.K * m", "m", SKEWED),
        ("A in place of A⁻¹", "np.linalg.solve(A.T, u)", "(A.T @ u)", PLANE),
        ("A⁻¹ in place of A⁻ᵀ", "solve(A.T, u)", "solve(A, u)", "temporal-difference"),
        (
            "c_N without the batch's spread",
            "solve_T(steps * b, b)",
            "solve_T(steps * b, b**0)",
            SKEWED,
        ),
        ("c_N counts steps, not samples", "solve_T(steps * b, b)", "solve_T(steps, b)", SKEWED),
        ("c_N from step 1", "nodes >= min(scenario.average.start, N)", "nodes >= 1", SKEWED),
        ("a late average divided by N", "N - min(scenario.average.start, N) + 1", "N", SKEWED),
        ("without ρ < 1", "holds=rho < 1", "holds=True", "decay-one"),
        ("without r(α − 1) < 1", "holds=thinning < 1", "holds=True", SKEWED),
        ("r(α − 1) ≤ 1", "holds=thinning < 1", "holds=thinning <= 1", SKEWED),
        ("without αρ + r(α − 1) > 1", "holds=jumps > 1", "holds=True", "outside-large-jumps"),
        ("ρ + r(α − 1) > 1", JUMPS, "round(rho + r * (alpha - 1), 12)", "curved"),
        ("αρ + rα > 1", JUMPS, "round(alpha * rho + r * alpha, 12)", "curved"),
        ("an exponential average has the limit", "average.decay is not None", "False", SKEWED),
    ),
    *_in(
        "moment_bound.py",
        ("the bound's order is p", "return p - 1\n", "return p\n", SKEWED),
        ("the bound's order is halved", "return p - 1\n", "return (p - 1) / 2\n", SKEWED),
        ("the sharp exponent is p/α", "p * (1 - 1 / alpha)", "p / alpha", SKEWED),
        ("without pμc > (p − 1)(1 + r)", "if rho == 1:  #", "if False:  #", "outside-weak-drift"),
        ("pμc > p − 1", "mu * c / (1 + r)", "mu * c", "outside-weak-drift"),
        ("without q < 1", "holds=q < 1", "holds=True", "constant-step"),
        (
            "the envelope serves any update",
            "if not scenario.update.is_plain:",
            "if False:",
            "momentum",
        ),
    ),
    *_in(
        "laws/envelope.py",
        ("envelope without its batch factor", SOURCE, "2 ** (2 - p) * gamma**p", SKEWED),
        ("envelope never contracts", "return q**p,", "return q**0,", SKEWED),
        ("envelope contracts by q", "return q**p,", "return q,", SKEWED),
        ("2^(2−p) is 1", SOURCE, "gamma**p * b ** (1 - p)", SKEWED),
        ("envelope with b^(−p/2)", SOURCE, "2 ** (2 - p) * gamma**p * b ** (-p / 2)", SKEWED),
        ("envelope forgets the start", "initial_error) ** p", "initial_error) * 0", SKEWED),
    ),
    *_in(
        "model/gradient_noise.py",
        (
            "tail mass times 10",
            "else self.mass(self.alpha)",
            "else 10 * self.mass(self.alpha)",
            PLANE,
        ),
        (
            "tail mass times 1.1",
            "else self.mass(self.alpha)",
            "else 1.1 * self.mass(self.alpha)",
            "regression",
        ),
        ("K = 1 at finite variance", "0.5 if self.alpha == 2", "1 if self.alpha == 2", "gaussian"),
        ("n(v) without its sign", " * np.sign(weights)", "", PLANE),
        ("T ignores the noise's scale", "log_x - math.log(self.noise.scale)", "log_x", PLANE),
    ),
    *_in(
        "laws/exact.py",
        ("exact law without the start", "y[0, 0] * start[k] + ", "", SKEWED),
        ("exact law without weight decay's pull", " + counts @ decay * optimum[k]", "", SKEWED),
        ("exact law of one sample a batch", "counts * batches, float", "counts, float", SKEWED),
        ("blocks frozen at their ends", "+ 1 + nodes) / 2", "* 0 + 2 * nodes) / 2", "decay-one"),
    ),
    *_in(
        "laws/flow.py",
        ("the flow is cut short", "_DIED_AWAY = 60", "_DIED_AWAY = 3", SKEWED),
        (
            "the flow's κ has the wrong sign",
            "model.A - kappa",
            "model.A + kappa",
            "decay-one",
        ),
        (
            "the flow runs twice as long",
            "_DIED_AWAY = 60",
            "_DIED_AWAY = 120",
            SKEWED,
            "what is added is under exp(−60), far below rounding; it is here as a control",
        ),
    ),
    *_in(
        "laws/kesten.py",
        (
            "Kesten's index times 1.1",
            "float(optimize.brentq(",
            "1.1 * float(optimize.brentq(",
            "constant-step",
        ),
        (
            "Y has d degrees of freedom",
            "(dimension - 1, power)",
            "(dimension, power)",
            "constant-step",
        ),
    ),
    *_in(
        "constant_step.py", ("without h′(0) < 0", "holds=slope < 0", "holds=True", "constant-step")
    ),
    *_in(
        "checks/conditions.py",
        (
            "c without momentum's gain",
            "rate.initial * scenario.update.gain",
            "rate.initial",
            "momentum",
        ),
        ("weight decay has the limits", " or update.shrinks", "", SKEWED),
    ),
    *_in(
        "algorithm/updates.py",
        ("Nesterov is ignored", "g + self.momentum * m if", "m if", "momentum"),
    ),
    *_in(
        "algorithm/average.py",
        ("the average counts θ_0", "1 / (earlier + 1)", "1 / (earlier + 2)", SKEWED),
    ),
    *_in(
        "stable/law.py",
        (
            "K_α is 3% too large",
            "return math.gamma(1 - alpha)",
            "return 1.03 * math.gamma(1 - alpha)",
            SKEWED,
        ),
    ),
    *_in(
        "model/noises/pareto.py",
        (
            "no slowly varying factor",
            " + np.log1p(self.alpha * np.maximum(log_x, 0))",
            "",
            "log-pareto",
        ),
    ),
    *_in(
        "model/noises/student.py",
        ("Student's tail is one-sided", "constant = 2 *", "constant =", "regression"),
    ),
    *_in(
        "model/problems/additive.py",
        ("A without the curvature", "+ slope * np.eye", "+ 0 * slope * np.eye", "curved"),
    ),
    *_in(
        "model/problems/regression.py",
        (
            "q without the multiplicative noise",
            "(value + trace) / batches",
            "0 / batches",
            "regression",
        ),
    ),
]
