"""The gate's own scenarios. Short runs expose faults that long ones average away."""

from theorems.gating.spikes import SpikedGaussian
from theorems.model.noises import StableNoise
from theorems.model.scenario import Scenario

# Stable noise makes every innovation an exact draw of a known law.
_BASE = Scenario(noise=StableNoise(alpha=1.5, skew=0.5)).replace(
    name="at-minimum",
    description="Starts at the minimizer, so only the noise moves the iterates.",
    steps=64,
    replicates=2000,
    problem={"hessian": [[1.0, 0.4], [0.4, 2.0]]},
    learning_rate={"initial": 0.4, "decay": 0.6},
    batch={"growth": 0.5},
)

GATE_SCENARIOS = (
    _BASE,
    _BASE.replace(
        name="far-start",
        description="The minimizer is 1,000 noise scales away, which magnifies a wrong drift.",
        replicates=1000,
        start=[0, 0],
        problem={"minimizer": [1000, -600]},
    ),
    _BASE.replace(
        name="huge-noise",
        description="Noise of scale 1e14 meets any clipping, in batches of 1 to 64.",
        steps=16,
        replicates=500,
        noise={"scale": 1e14},
        batch={"growth": 1.5},
    ),
    _BASE.replace(
        name="long-and-tiny",
        description="Outlasts epochs and rate floors, with noise small enough to meet an epsilon.",
        steps=1100,
        replicates=100,
        noise={"scale": 1e-9},
        learning_rate={"decay": 0.9, "initial": 0.3},
        batch={"initial": 2, "growth": 0},
    ),
    _BASE.replace(
        name="large-batches",
        description="Batches of 150 to 1,050, which implementations split, pad or cap.",
        steps=7,
        replicates=200,
        start=[1, -1],
        learning_rate={"decay": 0},
        batch={"initial": 150, "growth": 1},
    ),
    _BASE.replace(
        name="curved",
        description="A nonlinear gradient.",
        steps=16,
        replicates=500,
        start=[2, -2],
        problem={"kind": "curved", "hessian": _BASE.problem.hessian, "curvature": 2},
    ),
    _BASE.replace(
        name="regression",
        description="Each sample's gradient depends on the iterate.",
        steps=16,
        replicates=500,
        problem={"kind": "regression", "hessian": _BASE.problem.hessian, "minimizer": [1, -1]},
    ),
    _BASE.replace(
        name="spikes",
        description="Draws above 3 noise scales are raised to 1e12, to meet any outlier filter.",
        steps=32,
        replicates=500,
        noise=SpikedGaussian(scale=1e-6),
        batch={"initial": 4, "growth": 0},
    ),
)
