"""Says what a failed implementation does in place of SGD.

A cause is named only when its model reproduces the steps taken, to rounding. A fault that fits no
model gets no diagnosis, and the failed checks remain as the evidence.
"""

from collections.abc import Callable, Sequence

from theorems.gating.diagnosis import averaging, batches, gradients, rates
from theorems.gating.diagnosis.moves import Moves
from theorems.gating.spikes import SpikedGaussian
from theorems.gating.trace import Trace
from theorems.model.problem import AdditiveProblem

_EXPLANATIONS = (
    rates.yields_early,
    gradients.low_precision,
    batches.copied_replicates,
    gradients.clipping,
    rates.scaled_steps,
    gradients.extra_terms,
    gradients.other_summary,
    batches.sample_weights,
)
# These need a step that reaches the limit, or few samples. Any other model that fits only a later
# scenario is a coincidence, since the first wrong one has refuted it.
_MAY_SHOW_LATER = (gradients.clipping, batches.sample_weights)


def _explanations(moves: Moves, later: bool) -> Sequence[Callable[[Moves], str | None]]:
    if isinstance(moves.scenario.noise, SpikedGaussian):
        return (gradients.suppressed_spikes,)  # a spike's rounding would let other models fit
    if not later:
        return _EXPLANATIONS
    # Under multiplicative noise different samples can have one gradient, which imitates weights.
    return _MAY_SHOW_LATER if isinstance(moves.scenario.problem, AdditiveProblem) else ()


def diagnose(traces: Sequence[Trace], **options: object) -> list[str]:
    if options.get("recipe") or not all(trace.scenario.update.is_plain for trace in traces):
        return []
    average_from = max(1, traces[0].scenario.average.start)
    paths = (moves for moves in map(Moves.of, traces) if moves and not moves.are_correct())
    causes = (
        explain(moves)
        for index, moves in enumerate(paths)
        for explain in _explanations(moves, later=index > 0)
    )
    cause = next(filter(None, causes), None) or next(
        filter(None, map(batches.too_few, traces)), None
    )
    averages = (averaging.wrong_weights(trace, average_from) for trace in traces)
    return [found for found in (cause, next(filter(None, averages), None)) if found]
