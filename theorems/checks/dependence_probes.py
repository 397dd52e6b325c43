"""Do the coordinates depend on one another as they should? A few projections can miss a fault.

The runs' joint characteristic function is compared with the exact law's, or else with that of our
simulator, along the vectors of a `JointVantage`.
"""

from functools import partial

import numpy as np

from theorems.arrays import Complexes, Floats
from theorems.checks.estimator import Estimator
from theorems.checks.exact_joint import exact_joint, last_errors
from theorems.checks.figures import series
from theorems.checks.joint_vantage import ANGLE, QUARTILES, JointVantage
from theorems.checks.judging import Finding, Probe
from theorems.checks.trial import Trial
from theorems.inference.bounded import BoundedMeans
from theorems.inference.two_sample import tolerance
from theorems.laws.joint import FAN, FAN_ANGLES
from theorems.laws.sectors import FREQUENCIES
from theorems.results import Axis, Figure

_IN_THE_BODY = np.array([0.5, 1.0])  # frequencies, in units of the spread; |φ| is near 0.7 and 0.4
_ROUNDING = 0.25  # spreads over √replicates: a shift that no check of one coordinate would see


def dependence_probes(estimator: Estimator) -> list[Probe[Trial]]:
    probe = Probe(
        "dependence",
        partial(_against_exact_law, estimator),
        estimator.subject,
        excuse=estimator.excuse,
    )
    return [probe] if estimator.scenario.dimension > 1 else []


def two_sample_dependence_probes(estimator: Estimator) -> list[Probe[Trial]]:
    probe = Probe("two-sample dependence", partial(_against_simulator, estimator))
    return [probe] if estimator.scenario.dimension > 1 else []


def _rows(waves: Complexes) -> Floats:
    """From (frequency, vector, …) to one row for each part, frequency and vector."""
    return np.concatenate([waves.real, waves.imag]).reshape(-1, *waves.shape[2:])


def _waves(vantage: JointVantage, errors: Floats) -> Floats:
    return _rows(np.exp(1j * np.multiply.outer(_IN_THE_BODY, vantage.vectors @ errors.T)))


def _moved_by(vantage: JointVantage, shifts: Floats) -> Floats:
    """How far each wave can move if float32 code rounds the coordinates by this much."""
    return _rows(np.outer(_IN_THE_BODY, np.abs(vantage.vectors) @ shifts) * (1 + 1j))


def _against_exact_law(estimator: Estimator, trial: Trial) -> Finding:
    joint = exact_joint(estimator)
    vantage, errors = joint.vantage, last_errors(estimator, trial.exact_paths(estimator.scenario))
    predicted = _rows(joint.means.T[np.isin(FREQUENCIES, _IN_THE_BODY)])
    allowance = joint.error + _moved_by(vantage, _ROUNDING * vantage.units / np.sqrt(len(errors)))
    test = BoundedMeans(_waves(vantage, errors), 1, predicted, allowance)
    return _finding(estimator, vantage, test, np.zeros_like(predicted), estimator.law_name)


def _against_simulator(estimator: Estimator, trial: Trial) -> Finding:
    scenario = estimator.scenario
    theirs = last_errors(estimator, trial.paths(scenario, scenario.update.is_linear))
    ours = last_errors(estimator, trial.reference(scenario))
    # The vantage treats the two samples alike, so given it each difference is still symmetric.
    pooled = np.vstack([theirs, ours])
    vantage = JointVantage(
        scenario.dimension, lambda u: float(np.ptp(np.quantile(pooled @ u, QUARTILES))) / 2
    )
    reference = _waves(vantage, ours)
    differences = _waves(vantage, theirs) - reference
    test = BoundedMeans(
        differences, 2, np.zeros(len(reference)), _moved_by(vantage, tolerance(ours, axis=0))
    )
    return _finding(estimator, vantage, test, reference.mean(axis=1), "simulator")


def _finding(
    estimator: Estimator, vantage: JointVantage, test: BoundedMeans, base: Floats, name: str
) -> Finding:
    """`base` is what was taken off each wave's mean."""
    degrees, k = np.degrees(FAN_ANGLES), test.furthest
    names = [f"{angle:.0f}° in the plane of {vantage.plane_name}" for angle in degrees]
    names += vantage.others
    shape = (2, _IN_THE_BODY.size, len(names))
    part, frequency, vector = map(int, np.unravel_index(k, shape))
    wave = f"{('cos', 'sin')[part]}({_IN_THE_BODY[frequency]:g}·error/spread)"
    step = f"step {estimator.scenario.steps:,}"

    def figure(threshold: float) -> Figure:
        in_plane = vector < len(FAN)
        drawn = slice(len(FAN)) if in_plane else slice(len(FAN), None)
        gaps, radii = (
            each.reshape(shape)[part, frequency, drawn]
            for each in (test.observed - test.predicted, test.radii(threshold))
        )
        x = degrees if in_plane else np.arange(gaps.size) + 1
        where = f"round the plane of {vantage.plane_name}" if in_plane else "that tie other axes"
        return Figure(
            title=f"Dependence between coordinates at {step}",
            caption=f"The joint characteristic function along directions {where}, less the "
            f"{name}'s. Of the waves that were tried, this one fits worst. "
            "The check passes if the points are in the band, whose edges are approximate.",
            x=ANGLE if in_plane else Axis(label="direction, by number"),
            y=Axis(label=f"departure of mean {wave}"),
            series=[
                series("allowed", "band", x, -radii, radii),
                series(name, "predicted", x, 0),
                series("observed", "observed", x, gaps),
            ],
        )

    return Finding(
        f"mean {wave}",
        base[k] + test.predicted[k],
        base[k] + test.observed[k],
        test.pvalue,
        f"{step}, along {names[vector]}",
        figure=figure,
    )
