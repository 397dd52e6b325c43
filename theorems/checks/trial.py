"""The simulated data of one stage of testing."""

from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from theorems.inference.retesting import STAGES, Stage
from theorems.model.scenario import Scenario
from theorems.sgd.block import split
from theorems.sgd.paths import Paths, default_checkpoints
from theorems.sgd.simulation import run_blocks
from theorems.sgd.workers import Workers


class Sampler(Protocol):
    """The SGD under test: ours, or the user's."""

    @property
    def is_ours(self) -> bool: ...

    @property
    def keeps_order(self) -> bool:
        """Batches take the samples in the order drawn, so our recursion can share them."""

    @property
    def simulator(self) -> "Simulator": ...

    def paths(self, scenario: Scenario, seed: int, stage: int, linearised: bool) -> Paths: ...


@dataclass(frozen=True)
class Simulator:
    workers: Workers
    is_ours: ClassVar[bool] = True
    keeps_order: ClassVar[bool] = True

    @property
    def simulator(self) -> "Simulator":
        return self

    def paths(self, scenario: Scenario, seed: int, stage: int, linearised: bool) -> Paths:
        checkpoints = default_checkpoints(scenario.steps)
        return run_blocks(split(scenario, checkpoints, linearised, seed, stage), self.workers)


@dataclass
class Trial:
    """Runs a scenario when a probe first asks for it, and only once."""

    sampler: Sampler
    seed: int
    stage: Stage
    _paths: dict[tuple[Scenario, int], Paths] = field(default_factory=dict)

    def paths(self, scenario: Scenario, linearised: bool = True) -> Paths:
        return self._run(self.sampler, scenario, self.stage.number, linearised)

    def reference(self, scenario: Scenario) -> Paths:
        """Our simulator's paths, on samples that are independent of those of `paths`."""
        twin = not self.sampler.keeps_order
        return self._run(self.sampler.simulator, scenario, STAGES + self.stage.number, twin)

    def coupled(self, scenario: Scenario) -> Paths:
        """Real paths whose linearised twin took the same samples at every step."""
        return self.paths(scenario) if self.sampler.keeps_order else self.reference(scenario)

    def exact_paths(self, scenario: Scenario) -> Paths:
        """The paths that have an exact law: the real ones, or else their linearised twin."""
        paths = self.paths(scenario)
        return paths.linearised or paths

    def has_run(self, scenario: Scenario) -> bool:
        return (scenario, self.stage.number) in self._paths

    def _run(self, sampler: Sampler, scenario: Scenario, stream: int, linearised: bool) -> Paths:
        if (scenario, stream) not in self._paths:
            # model_copy, since a retest may pass the limit that users' replicates are held to.
            replicates = scenario.replicates * self.stage.size_factor
            sized = scenario.model_copy(update={"replicates": replicates})
            twin = linearised and scenario.update.is_linear and not scenario.has_exact_law
            self._paths[scenario, stream] = sampler.paths(sized, self.seed, stream, twin)
        return self._paths[scenario, stream]
