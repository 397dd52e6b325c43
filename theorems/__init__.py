"""Validate mini-batch SGD under infinite-variance noise against its limit theorems.

Names load on first use, because every pytest run on the machine imports this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from theorems.algorithm.recipe import Recipe as Recipe
    from theorems.algorithm.update import Update as Update
    from theorems.errors import InputError as InputError
    from theorems.errors import NotApplicable as NotApplicable
    from theorems.gating.capabilities import Capabilities as Capabilities
    from theorems.gating.command import Command as Command
    from theorems.gating.gate import gate as gate
    from theorems.gating.protocol import Run as Run
    from theorems.gating.trainer.gate import gate_trainer as gate_trainer
    from theorems.inference.goodness import ad_test as ad_test
    from theorems.inference.goodness import ks_test as ks_test
    from theorems.inference.hill import tail_index as tail_index
    from theorems.model.loading import load_scenario as load_scenario
    from theorems.model.noise import Noise as Noise
    from theorems.model.problem import AdditiveProblem as AdditiveProblem
    from theorems.model.problem import Problem as Problem
    from theorems.model.sampled.problem import SampledProblem as SampledProblem
    from theorems.model.scenario import Scenario as Scenario
    from theorems.report.output import write_report as write_report
    from theorems.results import Results as Results
    from theorems.sgd.simulation import simulate as simulate
    from theorems.stable.fit import fit_stable as fit_stable
    from theorems.stable.law import Stable as Stable
    from theorems.suite.validation import validate as validate
    from theorems.sweeping.run import sweep as sweep
    from theorems.tails.analysis import analyse_tail as analyse_tail

_HOMES = {
    "AdditiveProblem": "model.problem",
    "Capabilities": "gating.capabilities",
    "Command": "gating.command",
    "InputError": "errors",
    "Noise": "model.noise",
    "NotApplicable": "errors",
    "Problem": "model.problem",
    "Recipe": "algorithm.recipe",
    "Results": "results",
    "Run": "gating.protocol",
    "SampledProblem": "model.sampled.problem",
    "Scenario": "model.scenario",
    "Stable": "stable.law",
    "Update": "algorithm.update",
    "ad_test": "inference.goodness",
    "analyse_tail": "tails.analysis",
    "fit_stable": "stable.fit",
    "gate": "gating.gate",
    "gate_trainer": "gating.trainer.gate",
    "ks_test": "inference.goodness",
    "load_scenario": "model.loading",
    "simulate": "sgd.simulation",
    "sweep": "sweeping.run",
    "tail_index": "inference.hill",
    "validate": "suite.validation",
    "write_report": "report.output",
}
_THEOREMS = ("average_limit", "constant_step", "iterate_limit", "moment_bound")

__all__ = [*_HOMES, *_THEOREMS]


def __getattr__(name: str) -> object:
    if name in _THEOREMS:
        return import_module(f"theorems.{name}")
    if name in _HOMES:
        return getattr(import_module(f"theorems.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'theorems' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
