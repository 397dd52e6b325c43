"""Steps along something other than the batch's mean gradient."""

import numpy as np

from theorems.arrays import Floats
from theorems.gating.diagnosis.moves import Moves
from theorems.gating.diagnosis.rates import factor_text
from theorems.gating.spikes import SPIKE

_FORMATS = {8: "bfloat16", 11: "float16"}  # by significant bits


def low_precision(moves: Moves) -> str | None:
    mantissas = np.frexp(moves.after)[0]
    for bits, name in _FORMATS.items():
        lost = 2.0 ** (2 - bits) * (np.abs(moves.before) + np.abs(moves.after)) + 2.0**-24
        near = np.abs(moves.descent - moves.planned) <= lost + moves.tolerance
        if moves.descent.any() and not np.any(mantissas * 2**bits % 1) and near.all():
            return f"parameters are rounded to {name}, which loses small updates"
    return None


def _clip_norm(values: Floats, limit: float) -> Floats:
    norms = np.linalg.norm(values, axis=-1, keepdims=True)
    return np.asarray(values * limit / np.maximum(norms, limit))


def _clip_value(values: Floats, limit: float) -> Floats:
    return np.clip(values, -limit, limit)


def clipping(moves: Moves) -> str | None:
    if not moves.clearly_wrong().any():
        return None
    taken = moves.descent / moves.rates
    sizes = {"": np.abs(taken), " in norm": np.linalg.norm(taken, axis=-1)}
    for (how, size), clip in zip(sizes.items(), (_clip_value, _clip_norm), strict=True):
        # The first step has the least rounding, but may not reach the limit.
        for limit in filter(None, (float(size[0].max()), float(size.max()))):
            models = {
                "sample by sample": np.array(
                    [clip(g, limit).mean(axis=0) for g in moves.gradients]
                ),
                "after averaging": clip(moves.mean, limit),
            }
            fitting = [when for when, g in models.items() if moves.agree(moves.rates * g, 2).all()]
            # If every step is at the limit, normalising would explain them as well.
            if fitting and np.any(size < 0.99 * limit):
                when = f", {fitting[0]}" if len(fitting) == 1 else ""
                return f"gradients are clipped near {float(f'{limit:.3g}'):g}{how}{when}"
    return None


def suppressed_spikes(moves: Moves) -> str | None:
    """Each replicate that goes wrong does so at a planted outlier, by too short a step."""
    wrong = ~moves.agree(moves.planned).all(axis=2)
    first = wrong & (wrong.cumsum(axis=0) == 1)
    planned, taken = (np.abs(each[first]).max(axis=1) for each in (moves.planned, moves.descent))
    spiked = np.array([batch.max(axis=(0, 2)) for batch in moves.batches])[first]
    if np.all(spiked >= SPIKE * moves.scenario.noise.scale) and np.all(taken < planned / 2):
        return (
            f"outliers are suppressed: a step that meets a sample of {SPIKE:.0e} noise scales is "
            "cut short or skipped"
        )
    return None


def other_summary(moves: Moves) -> str | None:
    if moves.agree(moves.rates * np.sign(moves.mean)).all():
        return "steps follow the gradient's sign, not the gradient"
    medians = np.array([np.median(each, axis=0) for each in moves.gradients])
    if moves.agree(moves.rates * medians).all():
        return "the batch's median gradient is used, not its mean"
    return None


def _previous(values: Floats) -> Floats:
    return np.concatenate([values[:1], values[:-1]])


def _matters(moves: Moves, term: Floats) -> bool:
    return bool(np.any(np.abs(term[1:]) > 2 * moves.tolerance[1:]))


def extra_terms(moves: Moves) -> str | None:
    """Each model is fitted from step 2 on, since a first step is often a special case."""
    later, planned, rates = slice(1, None), moves.planned, moves.rates
    stale = np.array([each.mean(axis=0) for each in moves.gradients_at(_previous(moves.before))])
    if moves.agree(rates * stale)[later].all():
        return "the gradient is stale: step i takes it at θ_{i−2}, not θ_{i−1}"
    if moves.agree(rates * _previous(moves.mean))[later].all():
        return "the gradient is stale: step i applies the gradient of step i−1"

    for term, unit in (
        (rates * moves.before, "·θ is added to the gradient"),
        (moves.before, "·θ is taken off at each step"),
    ):
        fit = moves.explain([planned, term], later)
        if fit is not None and _matters(moves, fit[1] * term):
            also = (
                ""
                if abs(fit[0] - 1) < 1e-3
                else f", and steps are {factor_text(fit[0])} times the learning rate"
            )
            return f"weight decay is on: {fit[1]:.3g}{unit}{also}"

    last = _previous(moves.descent)
    for term in (last * rates / _previous(rates), last):
        fit = moves.explain([planned, term], later)
        if fit is not None and _matters(moves, fit[1] * term):
            if np.allclose(fit, 1, atol=1e-3):
                return "gradients accumulate: they are never zeroed between steps"
            dampened = (
                "" if abs(fit[0] - 1) < 1e-3 else f", with the new gradient weighted {fit[0]:.3g}"
            )
            return f"momentum {fit[1]:.3g} is on{dampened}"
    return None
