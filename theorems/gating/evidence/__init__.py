"""The kinds of evidence that the gate weighs, one class each."""

from theorems.gating.evidence.checkpoints import ExactLaws, Simulator
from theorems.gating.evidence.independence import Independence
from theorems.gating.evidence.innovations import NoiseLaw
from theorems.gating.evidence.kind import Evidence, Plan
from theorems.gating.evidence.outliers import Outliers
from theorems.gating.evidence.replay import Replayed

KINDS = (Replayed(), ExactLaws(), Simulator(), NoiseLaw(), Independence(), Outliers())

__all__ = ["KINDS", "Evidence", "Plan", "Replayed"]
