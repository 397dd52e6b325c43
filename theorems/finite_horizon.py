"""The law after finitely many steps, which holds whether or not a limit theorem does.

Statement. With a linear update and a linear problem, the iterate and the average are a constant
plus a weighted sum of the noise, so their laws are known exactly.

Checked. The runs have that law. Where there is none, a user's runs must match our simulator's.
Each limit theorem checks this as its first link, so this stands in only where one does not apply.

Not shown by a pass. Any limit, or any rate beyond the steps that were run.
"""

from dataclasses import replace
from typing import Any

from theorems import average_limit, iterate_limit
from theorems.checks.dependence_probes import dependence_probes, two_sample_dependence_probes
from theorems.checks.description import describe_estimator
from theorems.checks.estimator import Estimator
from theorems.checks.extreme_probes import extreme_probes
from theorems.checks.horizon_probes import exact_law_probes, two_sample_probes
from theorems.checks.judging import Probe
from theorems.checks.theorem import Description, Theorem
from theorems.checks.trial import Sampler, Trial
from theorems.model.scenario import Scenario
from theorems.results import Assumption

_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def _uncovered(scenario: Scenario) -> list[Estimator]:
    theorems = (iterate_limit.THEOREM, average_limit.THEOREM)
    estimators = [Estimator(scenario, t.averaged) for t in theorems if not t.applies(scenario)]
    return [each for each in estimators if each.checkpoints]


def _probes(estimator: Estimator) -> list[Probe[Trial]]:
    if not estimator.scenario.has_exact_law:
        return two_sample_probes(estimator) + two_sample_dependence_probes(estimator)
    return exact_law_probes(estimator) + dependence_probes(estimator) + extreme_probes(estimator)


class FiniteHorizon(Theorem):
    name = "finite_horizon"
    title = "Law at this horizon"
    statement = (
        "Where a limit theorem does not apply, the runs are still compared with their exact law, "
        "or else with our simulator. This shows nothing about any limit."
    )

    def assumptions(self, scenario: Scenario) -> list[Assumption]:
        return []

    def predict(self, scenario: Scenario) -> dict[str, Any]:
        laws = [
            {
                "of": each.name,
                "direction": list(u),
                "quantiles": {
                    str(q): float(each.exact_law(u, scenario.steps).ppf(q)) for q in _QUANTILES
                },
            }
            for each in (_uncovered(scenario) if scenario.has_exact_law else [])
            for u in each.directions
        ]
        return {"exact_laws": laws} if laws else {}

    def probes(self, scenario: Scenario, sampler: Sampler) -> list[Probe[Trial]]:
        if sampler.is_ours and not scenario.has_exact_law:
            return []  # our simulator is no evidence about itself
        return [
            replace(probe, name=f"{each.name}s {probe.name}")
            for each in _uncovered(scenario)
            for probe in _probes(each)
        ]

    def describe(self, scenario: Scenario, trial: Trial) -> Description:
        estimates, figures = [], []
        for each in _uncovered(scenario) if scenario.has_exact_law else []:
            found, drawn = describe_estimator(each, trial, None)
            estimates += [
                e.model_copy(update={"name": f"{each.name}s: {e.name}"}) for e in found[:1]
            ]
            figures += [f.model_copy(update={"title": f"{f.title}, {each.name}s"}) for f in drawn]
        return estimates, figures


THEOREM = FiniteHorizon()
check = THEOREM.check
