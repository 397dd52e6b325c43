"""What the theorems predict for a scenario, with no simulation."""

from typing import Any

from theorems.blas import one_blas_thread
from theorems.checks.conditions import unmet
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
    return {"scenario": scenario.name, "steps": scenario.steps, "theorems": entries}
