"""What the theorems predict for a scenario, with no simulation."""

from typing import Any

from theorems.blas import one_blas_thread
from theorems.checks.conditions import unmet
from theorems.checks.pilot_section import pilot_sections
from theorems.checks.theorem import LEVEL
from theorems.model.feasibility import require_stability
from theorems.model.scenario import Scenario
from theorems.suite.registry import THEOREMS


@one_blas_thread()
def predict(scenario: Scenario) -> dict[str, Any]:
    """Plain data, as `sgd-theorems predict --json` prints it."""
    require_stability(scenario)
    entries = {}
    for theorem in THEOREMS:
        reason = unmet(theorem.assumptions(scenario))
        details = {"reason": reason} if reason else theorem.predict(scenario)
        if details:
            entries[theorem.name] = {"applies": not reason, **details}
    found = {"scenario": scenario.name, "steps": scenario.steps, "theorems": entries}
    for pilot in pilot_sections(scenario, LEVEL):
        found["pilot"] = pilot.model_dump(mode="json", include={"statement", "checks", "estimates"})
    return found
