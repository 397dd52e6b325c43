"""The simulated data of one stage of testing."""

from collections.abc import Callable
from dataclasses import dataclass, field

from theorems.inference.retesting import Stage
from theorems.model.scenario import Scenario
from theorems.sgd.block import split
from theorems.sgd.paths import Paths, default_checkpoints
from theorems.sgd.simulation import run_blocks
from theorems.sgd.workers import Workers

# (scenario, seed, stage, with the linearised twin) to paths: our SGD, or the user's
Sampler = Callable[[Scenario, int, int, bool], Paths]


def own_sampler(workers: Workers) -> Sampler:
    def sample(scenario: Scenario, seed: int, stage: int, linearised: bool) -> Paths:
        checkpoints = default_checkpoints(scenario.steps)
        return run_blocks(split(scenario, checkpoints, linearised, seed, stage), workers)

    return sample


@dataclass
class Trial:
    """Simulates a scenario when a probe first asks for it, and only once."""

    sampler: Sampler
    seed: int
    stage: Stage
    _paths: dict[Scenario, Paths] = field(default_factory=dict)

    def paths(self, scenario: Scenario, linearised: bool = True) -> Paths:
        if scenario not in self._paths:
            # model_copy, since a retest may pass the limit that users' replicates are held to.
            replicates = scenario.replicates * self.stage.size_factor
            sized = scenario.model_copy(update={"replicates": replicates})
            twin = linearised and not scenario.problem.has_exact_law
            self._paths[scenario] = self.sampler(sized, self.seed, self.stage.number, twin)
        return self._paths[scenario]

    def exact_paths(self, scenario: Scenario) -> Paths:
        """The paths that have an exact law: the real ones, or else their linearised twin."""
        paths = self.paths(scenario)
        return paths.linearised or paths
