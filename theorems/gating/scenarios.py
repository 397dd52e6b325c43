"""The gate's own scenarios. Short runs expose faults that long ones average away."""

from theorems.gating.spikes import SpikedGaussian
from theorems.model.noises import StableNoise
from theorems.model.scenario import Scenario

_HESSIAN = [[1.0, 0.4], [0.4, 2.0]]

# Stable noise makes every innovation an exact draw of a known law.
AT_MINIMUM = Scenario(noise=StableNoise(alpha=1.5, skew=0.5)).replace(
    name="at-minimum",
    description="Starts at the minimizer, so only the noise moves the iterates.",
    steps=64,
    replicates=2000,
    problem={"hessian": _HESSIAN},
    learning_rate={"initial": 0.4, "decay": 0.6},
    batch={"growth": 0.5},
)
FAR_START = AT_MINIMUM.replace(
    name="far-start",
    description="The minimizer is far away, which magnifies a wrong drift.",
    replicates=1000,
    start=[0, 0],
    problem={"minimizer": [1000, -600]},
)

GATE_SCENARIOS = (
    AT_MINIMUM,
    FAR_START,
    AT_MINIMUM.replace(
        name="huge-noise",
        description="Noise so large that it meets any clipping.",
        steps=16,
        replicates=500,
        noise={"scale": 1e14},
        batch={"growth": 1.5},
    ),
    AT_MINIMUM.replace(
        name="long-and-tiny",
        description="Outlasts epochs and rate floors, with noise small enough to meet an epsilon.",
        steps=1100,
        replicates=100,
        noise={"scale": 1e-9},
        learning_rate={"decay": 0.9, "initial": 0.3},
        batch={"initial": 2, "growth": 0},
    ),
    AT_MINIMUM.replace(
        name="large-batches",
        description="Batches so large that implementations split, pad or cap them.",
        steps=7,
        replicates=200,
        start=[1, -1],
        learning_rate={"decay": 0},
        batch={"initial": 150, "growth": 1},
    ),
    AT_MINIMUM.replace(
        name="curved",
        description="A nonlinear gradient.",
        steps=16,
        replicates=500,
        start=[0, 0],  # where float32 shows the smallest moves
        problem={
            "kind": "curved",
            "hessian": _HESSIAN,
            "minimizer": [-2, 2],
            "curvature": 2,
        },
    ),
    AT_MINIMUM.replace(
        name="regression",
        description="Each sample's gradient depends on the iterate.",
        steps=16,
        replicates=500,
        start=[5, -4],
        problem={"kind": "regression", "hessian": _HESSIAN, "minimizer": [1, -1]},
    ),
    AT_MINIMUM.replace(
        name="spikes",
        description="Draws above 3 noise scales are raised to 1e12, to meet any outlier filter.",
        steps=32,
        replicates=500,
        noise=SpikedGaussian(scale=1e-6),
        batch={"initial": 4, "growth": 0},
    ),
)
LONGEST = max(each.steps for each in GATE_SCENARIOS)

FLAT = AT_MINIMUM.replace(
    name="flat",
    description="Far from the origin on a nearly flat loss, where weight decay shows the most.",
    replicates=100,
    start=[8192, -4096],
    problem={"hessian": 1e-4 * AT_MINIMUM.problem.jacobian, "minimizer": [8192, -4096]},
)
