"""Replays a run as it goes, so that every replicate of a long one is replayed in little memory."""

from collections.abc import Callable, Iterable, Iterator
from itertools import tee

import numpy as np

from theorems.arrays import Floats
from theorems.gating.protocol import Output
from theorems.gating.replay import Replay
from theorems.gating.shadow import Prediction, Shadow, rounding
from theorems.gating.trace import batch_gradient
from theorems.model.scenario import Scenario

_STRETCH = 10**6  # steps whose rates are held at once


class WrongStep(Exception):
    def __init__(self, replay: Replay) -> None:
        self.replay = replay


def followed(
    outputs: Iterable[Output], scenario: Scenario, draw: Callable[[int], Floats]
) -> Iterator[Output]:
    """The same outputs, up to the first that the samples from `draw` do not give."""
    theta = np.tile(scenario.initial_point, (scenario.replicates, 1))
    end = scenario.steps + 1
    stretches = (np.arange(i, min(i + _STRETCH, end)) for i in range(1, end, _STRETCH))
    shadow = Shadow(scenario.update, theta, map(scenario.learning_rate.at, stretches))
    outputs, again = tee(outputs)
    both = (np.array([each, np.abs(each)]) for each, _ in again if each is not None)
    means = scenario.average.running(np.array([theta, np.abs(theta)]), both)
    reach = np.abs(theta)

    def require(what: str, source: str, step: int, yielded: Floats, wanted: Prediction) -> None:
        if not wanted.admits(yielded):
            arrays = (each[None] for each in (yielded, *wanted, wanted.value - theta))
            raise WrongStep(Replay(what, source, np.array([step]), *arrays))

    for step, ((iterate, average), (mean, size)) in enumerate(zip(outputs, means, strict=True), 1):
        assert iterate is not None
        gradient = batch_gradient(scenario.problem, theta, draw(int(scenario.batch.at(step))))
        require("iterate", "the same samples", step, iterate, shadow.step(theta, gradient))
        if average is not None and step >= scenario.average.start:
            # A running mean rounds at each step, and the start rounds into it too.
            allowance = rounding(step, size) + rounding(0, reach)
            require("average", "its own iterates", step, average, Prediction(mean, allowance))
        elif average is not None:
            reach = np.abs(iterate)
        theta = iterate
        yield iterate, average
