"""How the update that was found differs from the declared one, in words and as a declaration."""

from collections.abc import Iterator
from typing import Any

from theorems.algorithm.update import Update
from theorems.algorithm.updates import Adam, AdamW, KerasAdam, KerasSgd, Sgd
from theorems.gating.diagnosis.faulty_updates import Shrinking, UncorrectedAdam, UncorrectedAdamW

_NAMES: dict[type[Update], str] = {
    Sgd: "SGD",
    Shrinking: "SGD",
    KerasSgd: "Keras's SGD (the rate inside the momentum buffer, weight decay outside it)",
    Adam: "Adam",
    AdamW: "AdamW",
    KerasAdam: "Keras's Adam (eps added before the bias correction)",
    UncorrectedAdam: "Adam with no bias correction",
    UncorrectedAdamW: "AdamW with no bias correction",
}


def table(update: Update) -> dict[str, Any] | None:
    """As a recipe takes it; None for an update that cannot be declared."""
    if "kind" not in vars(type(update)):
        return None
    return update.model_dump(mode="json", exclude_defaults=True)


def clipped(limit: float, in_norm: bool, unit: str = "") -> str:
    near = f"{float(f'{limit:.3g}'):g}{unit}"
    return f"gradients are clipped near {near}{' in norm' if in_norm else ''}"


def differences(
    found: Update, stated: Update, declared: bool, together: bool, steady: bool = False
) -> tuple[list[str], str | None]:
    """Each difference, and what a fault in the gradient might share with them.

    `steady` says that the rate never changes within a run.
    """
    parts, weaker = [*_rule(found, stated, steady), *_settings(found, stated, declared)], None
    if limit := found.clip_norm or found.clip_value:
        weaker = None if parts else clipped(limit, bool(found.clip_norm))
    elif factor := _gradient_factor(found, stated):
        parts[0] += f", which is the same as a gradient {factor:.3g} times the batch's mean"
        weaker = as_if_scaled(factor)
    return [*parts, *_clipping(found, stated, together)], weaker


def as_if_scaled(factor: float) -> str:
    return f"steps are those of a gradient {factor:.3g} times the batch's mean"


def _gradient_factor(found: Update, stated: Update) -> float | None:
    """Adam feels the gradient's size only through eps, unless weight decay is added to it."""
    if not (isinstance(found, Adam) and isinstance(stated, Adam)) or found.eps == stated.eps:
        return None
    only_eps = found.replace(eps=stated.eps) == stated
    mixed = found.weight_decay and not isinstance(found, AdamW)
    return stated.eps / found.eps if only_eps and not mixed else None


def _name(update: Update, decay: bool) -> str:
    name = _NAMES.get(type(update), type(update).__name__)
    return f"{name} with weight decay" if decay and type(update) is Adam else name


def _rule(found: Update, stated: Update, steady: bool) -> Iterator[str]:
    names = [_name(each, bool(vars(each).get("weight_decay"))) for each in (found, stated)]
    if type(found) is Adam and not found.weight_decay and not isinstance(stated, Adam):
        names[0] += " (or AdamW with a decay too small to see)"
    if type(found) is KerasSgd and found.weight_decay and steady:
        names[0] = "Keras's SGD or another with decoupled weight decay (alike at a constant rate)"
    if _NAMES.get(type(found)) != _NAMES.get(type(stated)):
        yield f"the update is {names[0]}, not {names[1]}"


def _settings(found: Update, stated: Update, declared: bool) -> Iterator[str]:
    new, old = vars(found), vars(stated)
    decay = new["weight_decay"]
    if not declared and new.get("momentum"):
        dampened = f", with dampening {new['dampening']:.8g}" if new.get("dampening") else ""
        nesterov = "Nesterov " if new["nesterov"] else ""
        yield f"{nesterov}momentum {new['momentum']:.8g} is on{dampened}"
    elif "momentum" in new:
        yield from _changed("momentum", new["momentum"], old.get("momentum"))
        if new["momentum"]:
            yield from _changed("dampening", new.get("dampening", 0), old.get("dampening", 0))
            if new["nesterov"] != old.get("nesterov", False):
                kinds = ("plain", "Nesterov")
                yield f"momentum is {kinds[new['nesterov']]}, not {kinds[not new['nesterov']]}"
    if "betas" in new:
        betas = zip(new["betas"], old.get("betas", (None, None)), strict=True)
        for number, (beta, was) in enumerate(betas, start=1):
            yield from _changed(f"beta{number}", beta, was)
        yield from _changed("eps", new["eps"], old.get("eps"))
    if type(found) is Shrinking:
        yield f"weight decay is on: {decay:.8g}·θ is taken off at each step, whatever the rate"
    elif declared and not decay and (was := old.get("weight_decay")):
        yield f"weight decay is 0 or too small to see, not the declared {was:.8g}"
    elif declared:
        yield from _changed("weight decay", decay, old.get("weight_decay", 0))
    elif decay:
        apart = isinstance(found, AdamW) or type(found) is KerasSgd
        how = "times the rate is taken off" if apart else "is added to the gradient"
        yield f"weight decay is on: {decay:.8g}·θ {how}"


def _changed(name: str, value: float, declared: float | None) -> Iterator[str]:
    if declared is None:
        yield f"{name} is {value:.8g}"
    elif value != declared:
        yield f"{name} is {value:.8g}, not the declared {declared:.8g}"


def _clipping(found: Update, stated: Update, together: bool) -> Iterator[str]:
    limit, was = (each.clip_norm or each.clip_value for each in (found, stated))
    way, old_way = ("by norm" if each.clip_norm else "by value" for each in (found, stated))
    stacked = ", by one norm over all the stacked replicates" if together else ""
    if not limit:
        if was:
            yield f"gradients are not clipped, though clipping {old_way} at {was:.8g} is declared"
    elif not was:
        yield clipped(limit, bool(found.clip_norm)) + (stacked or ", after averaging")
    else:
        if way != old_way:
            yield f"gradients are clipped {way}, not {old_way}"
        if together:
            yield f"gradients are clipped{stacked[1:]}"
        yield from _changed("the clipping limit", limit, was)
