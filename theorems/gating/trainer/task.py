"""The problem behind the model and the dataset, sized so that every declared setting matters.

A row x has the loss ½·θ·hθ + x·θ, with a diagonal h, so its gradient is hθ + x. Three entries of θ
in four are replicates of one scenario. The rest start at 0, where the smallest move shows, and
their gradients shrink over twelve decades, so that any ε of Adam's is felt by some. One row's
loss also has a large constant, which meets any rule that skips or caps such losses.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from theorems.arrays import Booleans, Floats, Integers
from theorems.errors import InputError
from theorems.gating.scaling import stride
from theorems.gating.shadow import Gradient
from theorems.gating.trainer.timetable import Timetable
from theorems.model.feasibility import require_stability
from theorems.model.noises import StableNoise
from theorems.model.scenario import Scenario

MOST_TOKENS = 8
LARGE_LOSS = 20  # of one step: above a real network's, and below where a trainer would give up
_COLUMNS = (8, 5, 3)  # of the tensors: they differ, so that clipping each alone shows
_HEIGHTS = (9, 64)  # the least gives 108 replicates
_VALUES = 2**20  # in the dataset, unless even the least height needs more
_NOISE = StableNoise(alpha=1.5, skew=0.5)
_FINEST = 1e-12
_QUIET = 1e-4
_OUTLIERS = np.geomspace(1e6, 1e-2, 5)  # in their batch's mean gradient
_PULL = 0.05  # the share of θ that its own gradient removes in a step at the peak rate
_START = 4  # moves from the minimizer


@dataclass(frozen=True, eq=False)
class Task:
    """`scenario` is that of a replicate. `inputs` is (row, entry), and `tokens` is by row.

    The loss of `costly_row` has the constant `cost` added.
    """

    scenario: Scenario
    shapes: tuple[tuple[int, int], ...]
    is_replicate: Booleans
    start: Floats
    curvature: NDArray[np.float32]
    inputs: NDArray[np.float32]
    tokens: Integers
    costly_row: int
    cost: float

    @classmethod
    def of(cls, timetable: Timetable, uneven_rows: bool, seed: int, quiet: bool = False) -> "Task":
        """If `quiet`, the gradients stay far below the declared limit of clipping."""
        rng, rows = np.random.default_rng(seed), timetable.rows
        height = int(np.clip(_VALUES // (rows * sum(_COLUMNS)), *_HEIGHTS))
        is_replicate = np.arange(height * sum(_COLUMNS)) % 4 < 3
        scales = np.ones(is_replicate.size)
        scales[~is_replicate] = rng.permutation(np.geomspace(_FINEST, 1, scales.size // 4))
        tokens = rng.integers(1, (MOST_TOKENS if uneven_rows else 1) + 1, rows)
        # A row is the mean of one draw for each token, which for a stable law is one scaled draw.
        shrink = 1 / _NOISE.alpha - 1
        draws = np.empty((rows, scales.size), np.float32)
        for block in np.array_split(np.arange(rows), 1 + draws.size // _VALUES):
            noise = _NOISE.sample(rng, (len(block), scales.size))
            draws[block] = noise * scales * tokens[block, None] ** shrink
        typical = (timetable.batch * tokens.mean()) ** shrink
        scale = _noise_scale(timetable, draws, tokens, typical) * (_QUIET if quiet else 1)
        scenario = _scenario(timetable, scale, scale * typical, int(is_replicate.sum()))
        draws *= np.float32(scale)
        if not (scenario.update.clip_norm or scenario.update.clip_value):
            # Outliers meet any clipping that was not declared. Adam feels only their ratios, so
            # they form a ladder. They have one entry of each tensor to themselves, with no
            # curvature, by which the model knows them.
            own = (height * np.cumsum(_COLUMNS) // 4 * 4 - 1)[:, None]
            scales[own] = draws[:, own] = 0
            draws[rng.integers(rows, size=_OUTLIERS.size), own] = _OUTLIERS * timetable.batch
        costly_row = int(rng.integers(rows))
        return cls(
            scenario,
            tuple((height, columns) for columns in _COLUMNS),
            is_replicate,
            scenario.initial_point * is_replicate,
            (scenario.linearisation.eigenvalues.real * scales).astype(np.float32),
            draws,
            tokens,
            costly_row,
            float(LARGE_LOSS * timetable.batch * tokens.mean() / tokens[costly_row]),
        )

    @cached_property
    def tensors(self) -> dict[str, slice]:
        """Where each of the model's tensors lies in θ."""
        ends = np.cumsum([0, *(height * columns for height, columns in self.shapes)]).tolist()
        return {f"layers.{k}.weight": slice(*ends[k : k + 2]) for k in range(len(self.shapes))}

    def gradient(self, theta: Floats, rows: Integers) -> Gradient:
        """The mean over the tokens of these rows, as (1, entry)."""
        shares, inputs = self.tokens[rows] / self.tokens[rows].sum(), self.inputs[rows]
        pull = self.curvature * theta[None]
        return Gradient(pull + shares @ inputs, np.abs(pull) + shares @ np.abs(inputs), len(rows))


def _noise_scale(
    timetable: Timetable, draws: NDArray[np.float32], tokens: Integers, typical: float
) -> float:
    """Such that clipping acts in about half the steps; undeclared, as if by a norm of 1."""
    update = timetable.recipe.update
    assert update is not None
    if update.clip_value:
        return update.clip_value / typical
    batches = np.split(np.arange(len(draws)), np.cumsum(timetable.sizes)[:-1])
    norms = [np.linalg.norm(np.average(draws[rows], 0, tokens[rows])) for rows in batches]
    return (update.clip_norm or 1) / float(np.median(norms))


def _scenario(timetable: Timetable, scale: float, gradient: float, replicates: int) -> Scenario:
    noise, settings = _NOISE.replace(scale=scale), dict(timetable.recipe)
    unit = Scenario(name="trainer", replicates=replicates, noise=noise, **settings)
    if not 0 < (move := stride(unit, gradient)) < np.inf:
        raise InputError(f"update: a gradient of {gradient:.3g} moves θ by {move:g}")
    start = 2.0 ** np.round(np.log2(_START * move))  # exact in every precision
    scenario = unit.replace(start=[start], problem={"hessian": [[_PULL * gradient / move]]})
    require_stability(scenario)
    return scenario
