"""Random recipes, a float32 optimiser that follows one, and random faults to plant in it."""

import math
import re
from fnmatch import fnmatchcase
from functools import partial

import numpy as np

import theorems

_NUMBER = r"\d+\.?\d*(?:e[-+]\d+)?"
_DEFAULTS = {"momentum": 0, "dampening": 0, "nesterov": False, "weight_decay": 0}


def optimiser(run, update, average=None, clock=None, factor=1, draw=None, total=None, resume=None):
    """Written apart from the package's updates. The later arguments each plant a fault."""
    f, s = np.float32, _DEFAULTS | update
    kind, decay, beta = s["kind"], f(s["weight_decay"]), f(s["momentum"])
    start, forgets = (average or {}).get("start", 1), (average or {}).get("decay")
    theta = mean = run.start.astype(f)
    for i in range(1, run.steps + 1):
        if i in (1, resume):
            m, v, age = 0 * theta, 0 * theta, 0
        age += 1
        rate = f(factor * run.learning_rate(clock(i) if clock else i))
        samples = draw(run, i) if draw else run.draw(run.batch_size(i))
        each = run.gradient(theta, samples.astype(f)).astype(f)
        g = total(each) if total else each.mean(axis=0)
        if limit := s.get("clip_value"):
            g = np.clip(g, -f(limit), f(limit))
        if limit := s.get("clip_norm"):
            norm = np.linalg.norm(g.astype(float), axis=1, keepdims=True).astype(f)
            g = g * (f(limit) / np.maximum(norm, f(limit)))
        if kind in ("sgd", "adam"):
            g = g + decay * theta
        else:
            theta = theta - rate * decay * theta
        if kind == "sgd":
            m = beta * m + (f(1 - s["dampening"]) if age > 1 and beta else 1) * g
            theta = theta - rate * (g + beta * m if s["nesterov"] else m)
        elif kind == "keras-sgd":
            m = beta * m - rate * g
            theta = theta + (beta * m - rate * g if s["nesterov"] else m)
        else:
            b1, b2 = s["betas"]
            m, v = f(b1) * m + f(1 - b1) * g, f(b2) * v + f(1 - b2) * g * g
            c1, c2 = (1, 1) if s.get("uncorrected") else (1 - b1**age, math.sqrt(1 - b2**age))
            eps = s["eps"] / c2 if kind == "keras-adam" else s["eps"]
            theta = theta - rate / f(c1) * m / (np.sqrt(v) / f(c2) + f(eps))
        share = 1 if i <= start else 1 - forgets if forgets else 1 / (i - start + 1)
        mean = f(1 - share) * mean + f(share) * theta
        yield theta, mean


def _pick(rng, options):
    return options[rng.integers(len(options))]


def _size(rng, low, high):
    """Mostly as people write one, and sometimes as a search of settings leaves it."""
    digits = _pick(rng, [2, 2, 2, 12])
    return float(f"{math.exp(rng.uniform(math.log(low), math.log(high))):.{digits}g}")


def _fraction(rng, nearest=0.02, furthest=0.7):
    return round(1 - _size(rng, nearest, furthest), 12)


_VALUES = {
    "momentum": _fraction,
    "dampening": lambda rng: _size(rng, 0.05, 0.9),
    "weight_decay": lambda rng: _size(rng, 1e-4, 0.1),
    "eps": lambda rng: _size(rng, 1e-9, 1e-3),
    "clip_value": lambda rng: _size(rng, 0.1, 10),
    "clip_norm": lambda rng: _size(rng, 0.1, 10),
    "betas": lambda rng: (_fraction(rng, 0.05, 0.5), _fraction(rng, 1e-3, 0.05)),
}


def random_update(rng):
    kind = _pick(rng, ["sgd", "sgd", "sgd", "adam", "adamw", "adamw", "keras-sgd", "keras-adam"])
    names = ["betas", "eps"] if "adam" in kind else ["momentum"]
    names += _pick(rng, [[], ["weight_decay"]]) + _pick(rng, [[], ["clip_value"], ["clip_norm"]])
    extra = _pick(rng, [None, "nesterov", "dampening" if kind == "sgd" else None])
    update = {"kind": kind} | {name: _VALUES[name](rng) for name in names}
    if extra and "sgd" in kind:
        update[extra] = extra == "nesterov" or _VALUES[extra](rng)
    return update


def random_average(rng):
    return _pick(rng, [{}, {"start": int(rng.integers(2, 12))}, {"decay": _fraction(rng)}])


def random_recipe(rng):
    peak, steps = _size(rng, 1e-3, 0.3), int(rng.integers(30, 80))
    rates = [
        {"initial": peak, "decay": round(rng.uniform(0.2, 0.9), 2)},
        lambda i: peak * min(1, i / 5) * (1.1 + math.cos(math.pi * min(i / steps, 1))) / 2.1,
        peak,
    ]
    optional = {"learning_rate": _pick(rng, rates), "batch": int(rng.integers(2, 17))}
    recipe = {"update": random_update(rng), "average": random_average(rng), "steps": steps}
    return recipe | {name: value for name, value in optional.items() if rng.random() < 0.6}


def _changed(name, value, was):
    return f"{name} is {value:.8g}, not the declared {was:.8g}"


def _update_faults(rng, update):
    """Each as the settings that change, and the whole of the right diagnosis, as a pattern."""
    s, kind = _DEFAULTS | update, update["kind"]
    new = {name: value(rng) for name, value in _VALUES.items()}
    for name in {"momentum", "eps", "weight_decay"} & {*update, "weight_decay"}:
        if new[name] != s[name]:
            yield {name: new[name]}, _changed(name.replace("_", " "), new[name], s[name]) + "*"
    if s["weight_decay"]:
        yield {"weight_decay": 0}, "weight decay is 0 or too small to see, not*"
    for way, other in (("value", "norm"), ("norm", "value")):
        key = f"clip_{way}"
        if key in s:
            yield {key: new[key]}, _changed("the clipping limit", new[key], s[key])
            yield {key: None}, "gradients are not clipped*"
            yield {key: None, f"clip_{other}": s[key]}, f"gradients are clipped by {other}, not*"
        elif f"clip_{other}" not in s:
            norm = " in norm" * (way == "norm")
            yield (
                {key: new[key]},
                f"gradients are clipped near {new[key]:.3g}{norm}, after averaging",
            )
    if "sgd" in kind:
        if not s["dampening"]:
            now = "plain" if s["nesterov"] else "Nesterov"
            yield {"nesterov": not s["nesterov"]}, f"momentum is {now}, not*"
            other = ("keras-sgd", "Keras's SGD") if kind == "sgd" else ("sgd", "SGD, not Keras's")
            yield {"kind": other[0]}, f"the update is {other[1]}*"
        if kind == "sgd" and not s["nesterov"]:
            tau = new["dampening"]
            yield {"dampening": tau}, _changed("dampening", tau, s["dampening"])
        return
    (b1, b2), (new1, new2) = s["betas"], new["betas"]
    yield {"betas": (new1, b2)}, _changed("beta1", new1, b1)
    yield {"betas": (b1, new2)}, _changed("beta2", new2, b2)
    yield {"uncorrected": True}, "the update is Adam* with no bias correction, not*"
    if kind == "adamw":
        yield {"kind": "keras-adam"}, "the update is Keras's Adam*"
    if s["weight_decay"] and kind != "keras-adam":
        swaps = {"adam": ("adamw", "AdamW"), "adamw": ("adam", "Adam with weight decay")}
        yield {"kind": swaps[kind][0]}, f"the update is {swaps[kind][1]}, not Adam*"


def _discarding(run, i):
    run.draw(i % 10 == 0)
    return run.draw(run.batch_size(i))


def _loop_faults(rng, recipe):
    factor, resume = _pick(rng, [0.1, 0.25, 0.5, 1.1, 2]), int(rng.integers(5, 30))
    yield {"factor": factor}, f"steps are {factor:.2f}* times the learning rate"
    yield {"clock": lambda i: max(i - 1, 1)}, "the rate used at step i is that of step i−1*"
    yield {"clock": lambda i: 2 * i}, "*the schedule advances twice a step"
    yield {"clock": lambda i: (i - 1) // 8 + 1}, "the schedule advances only once in 8 steps"
    yield {"total": lambda each: each.sum(axis=0)}, "gradients are summed over the batch*"
    yield {"total": lambda each: np.median(each, axis=0)}, "the batch's median gradient*"
    yield {"draw": _discarding}, "samples are drawn and never used*"
    yield {"resume": resume}, f"the optimiser's state is lost at step {resume}"
    average, decay = recipe["average"], _fraction(rng)
    yield {"average": average | {"decay": decay}}, f"the average*decay*{decay:.8g}, not*"
    yield {"average": average | {"start": 14}}, "averaging starts at step 14, not*"
    # No model covers these, so the only right diagnosis is none.
    yield {"total": lambda each: each.mean(axis=0)[:, ::-1]}, None
    yield {"total": lambda each: (each.max(axis=0) + each.min(axis=0)) / 2}, None


def random_fault(rng):
    """A recipe, code that breaks it in one way, and the right diagnosis as an fnmatch pattern."""
    recipe = random_recipe(rng)
    update = recipe["update"]
    faults = [({"update": update | new}, words) for new, words in _update_faults(rng, update)]
    faults.sort(key=lambda fault: fault[1])
    fault, words = _pick(rng, faults if rng.random() < 0.6 else list(_loop_faults(rng, recipe)))
    parts = {"update": update, "average": recipe["average"]} | fault
    return theorems.Recipe(**recipe), partial(optimiser, **parts), words


def says(text, pattern):
    """Whether the text fits the pattern, each number x to 0.5% of the smaller of x and |1 − x|."""
    wanted = {float(each): each for each in re.findall(_NUMBER, pattern)}

    def as_wanted(found):
        x = min(wanted, key=lambda each: abs(each - float(found[0])), default=math.inf)
        return (
            wanted[x]
            if abs(x - float(found[0])) <= 0.005 * min(x, abs(1 - x)) < math.inf
            else found[0]
        )

    # The pattern too, since it may write one number in two ways, as 7 and 7.0.
    return fnmatchcase(*(re.sub(_NUMBER, as_wanted, each) for each in (text, pattern)))


def outcome(diagnosis, words):
    """A fault is named if the diagnosis gives it, with its values, and gives nothing else."""
    text = "; ".join(diagnosis)
    if words and says(text, words) and ";" not in text:
        return "named"
    # A sum at a fixed batch size, and a doubled clock on a power law, are just a constant factor.
    may_share = words and ("summed" in words or "twice a step" in words)
    shared = may_share and fnmatchcase(text, "steps are * times the *")
    return "unnamed" if shared or not text else "wrong"


def suggested(diagnosis):
    """The recipe that a diagnosis prints, read as a user would paste it; None if it prints none."""
    _, found, code = " ".join(diagnosis).partition("declare recipe=")
    return eval(code, {"theorems": theorems}) if found else None
