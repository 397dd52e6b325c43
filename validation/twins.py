"""Random recipes, and float32 code that follows them in NumPy, torch and optax.

Each twin takes the settings that it really uses, so that they can differ from those declared.
None of them calls this package's updates or averages.
"""

import math
from functools import cache

import numpy as np

KINDS = ("sgd", "adam", "adamw")
DEFAULTS = {"momentum": 0, "dampening": 0, "nesterov": False, "weight_decay": 0}
DEFAULTS |= {"betas": (0.9, 0.999), "eps": 1e-8, "clip_value": None, "clip_norm": None}


def random_recipe(rng, kinds=KINDS, dampening=True, most_steps=80):
    def between(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def sometimes(chance=0.5):
        return bool(rng.random() < chance)

    kind, peak, steps = str(rng.choice(kinds)), between(1e-6, 10), int(rng.integers(12, most_steps))
    update, warm = {"kind": kind}, int(rng.integers(2, steps // 2))
    if kind != "sgd":
        update["betas"] = (1 - between(0.02, 0.5), 1 - between(1e-4, 0.1))
        update["eps"] = between(1e-12, 1e-3)
    elif sometimes(0.8):
        update["momentum"] = 1 - between(0.01, 0.7)
        if sometimes(0.3):
            update["nesterov"] = True
        elif dampening and sometimes(0.4):
            update["dampening"] = float(rng.uniform(0.05, 0.9))
    if sometimes():  # from what float32 can barely show to what nearly overshoots
        update["weight_decay"] = between(1e-5, 0.05) / peak
    if sometimes():
        update[str(rng.choice(["clip_norm", "clip_value"]))] = between(1e-3, 100)

    def cosine(i):
        return peak * min(1, (i - 1) / warm) * (1 + math.cos(math.pi * (i - 1) / steps)) / 2

    rates = [
        peak,
        {"initial": peak, "decay": float(rng.uniform(0, 1)), "offset": int(rng.integers(5))},
        cosine,
        [peak * 0.3 ** (3 * i // steps) for i in range(steps)],
    ]
    recipe = {"update": update, "learning_rate": rates[rng.integers(4)], "steps": steps}
    if sometimes(0.8):
        sizes = [int(between(1, 128)), {"initial": 2, "growth": 0.5}, lambda i: 4 + 4 * (i > warm)]
        recipe["batch"] = sizes[rng.choice(3, p=[0.7, 0.15, 0.15])]
    if sometimes():
        recipe["average"] = {"start": int(rng.integers(warm + 1))}
        recipe["average"] |= {"decay": 1 - between(1e-3, 0.5)} if sometimes() else {}
    return recipe


def settings_of(recipe):
    """Flat, with factors on the two schedules."""
    average = {"start": 1, "decay": None} | recipe.get("average", {})
    flat = DEFAULTS | {"kind": "sgd"} | recipe.get("update", {}) | average
    flat["beta1"], flat["beta2"] = flat.pop("betas")
    return flat | {"learning_rate": 1, "batch": 1}


def changeable(recipe):
    """The names of the settings in use."""
    settings = settings_of(recipe)
    names = [
        "momentum",
        "dampening",
        "nesterov",
        "weight_decay",
        "clip_value",
        "clip_norm",
        "decay",
    ]
    names = ["learning_rate", "batch", "start", *(name for name in names if settings[name])]
    if settings["kind"] != "sgd":
        names += ["beta1", "beta2", "eps", *(["kind"] if settings["weight_decay"] else [])]
    return names


def changed(settings, name, size=0.5):
    """A number moves by that share of itself; for a β, it is 1 − β that does."""
    value = settings[name]
    if name in ("momentum", "beta1", "beta2", "decay"):
        value = 1 - (1 - value) * (1 - size)
    elif name == "kind":
        value = {"adam": "adamw", "adamw": "adam"}[value]
    elif name == "nesterov":
        value = not value
    elif name == "start":
        value += 1
    else:
        value *= 1 + size if name == "batch" else 1 - size
    return settings | {name: value}


def _plan(run, settings):
    for i in range(1, run.steps + 1):
        size = math.ceil(settings["batch"] * run.batch_size(i))
        yield i, settings["learning_rate"] * run.learning_rate(i), run.draw(size)


def _averaged(run, settings, iterates):
    average = run.start.astype(np.float32)
    for i, theta in enumerate(iterates, start=1):
        if i <= settings["start"]:
            average = theta
        elif settings["decay"]:
            decay = np.float32(settings["decay"])
            average = decay * average + (1 - decay) * theta
        else:
            average = average + (theta - average) / np.float32(i - settings["start"] + 1)
        yield theta, average


def _numpy_iterates(run, settings):
    s = {k: np.float32(v) if isinstance(v, float) else v for k, v in settings.items()}
    theta, m, v = run.start.astype(np.float32), 0, 0
    for i, rate, samples in _plan(run, settings):
        g = run.gradient(theta, samples.astype(np.float32)).astype(np.float32).mean(axis=0)
        if s["clip_value"]:
            g = g.clip(-s["clip_value"], s["clip_value"])
        if s["clip_norm"]:  # by row, where the libraries take one norm over all rows
            norms = np.linalg.norm(g, axis=1, keepdims=True)
            g = g * (s["clip_norm"] / np.maximum(norms, s["clip_norm"]))
        if s["kind"] == "adamw":
            theta = theta * (1 - rate * s["weight_decay"])
        else:
            g = g + s["weight_decay"] * theta
        if s["kind"] != "sgd":
            m, v = s["beta1"] * m + (1 - s["beta1"]) * g, s["beta2"] * v + (1 - s["beta2"]) * g * g
            g = m / (1 - s["beta1"] ** i) / (np.sqrt(v / (1 - s["beta2"] ** i)) + s["eps"])
        elif s["momentum"]:
            m = g if i == 1 else s["momentum"] * m + (1 - s["dampening"]) * g
            g = g + s["momentum"] * m if s["nesterov"] else m
        yield (theta := theta - rate * g)


def _torch_iterates(run, s):
    import torch

    theta = torch.tensor(run.start, dtype=torch.float32, requires_grad=True)
    if s["kind"] == "sgd":
        options = {name: s[name] for name in ("momentum", "dampening", "nesterov")}
    else:
        options = {"betas": (s["beta1"], s["beta2"]), "eps": s["eps"]}
    make = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[s["kind"]]
    optimizer = make([theta], weight_decay=s["weight_decay"], **options)
    for _, rate, samples in _plan(run, s):
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        run.loss(theta, samples).mean(0).sum().backward()
        if s["clip_value"]:
            torch.nn.utils.clip_grad_value_([theta], s["clip_value"])
        if s["clip_norm"]:
            torch.nn.utils.clip_grad_norm_([theta], s["clip_norm"])
        optimizer.step()
        yield theta.detach().numpy().copy()


@cache
def _optax_functions(kind, nesterov):
    """The numbers are arguments, as under `inject_hyperparams`, so that few are compiled."""
    import jax
    import optax

    def optimizer(s, rate):
        parts = [optax.clip(s["clip_value"])] if "clip_value" in s else []
        parts += [optax.clip_by_global_norm(s["clip_norm"])] if "clip_norm" in s else []
        adam = (rate, s["beta1"], s["beta2"], s["eps"])
        if kind == "adamw":
            return optax.chain(*parts, optax.adamw(*adam, weight_decay=s["weight_decay"]))
        last = optax.adam(*adam) if kind == "adam" else optax.sgd(rate, s["momentum"], nesterov)
        return optax.chain(*parts, optax.add_decayed_weights(s["weight_decay"]), last)

    @jax.jit
    def step(s, rate, theta, gradient, state):
        updates, state = optimizer(s, rate).update(gradient, state, theta)
        return optax.apply_updates(theta, updates), state

    return optimizer, step


def _optax_iterates(run, settings):
    optimizer, step = _optax_functions(settings["kind"], settings["nesterov"])
    names = [*DEFAULTS.keys() - {"betas", "nesterov"}, "beta1", "beta2"]
    s = {name: float(settings[name]) for name in names if settings[name] is not None}
    theta = run.start.astype(np.float32)
    state = optimizer(s, 1.0).init(theta)
    for _, rate, samples in _plan(run, settings):
        gradient = run.gradient(theta, samples).astype(np.float32).mean(axis=0)
        theta, state = step(s, rate, theta, gradient, state)
        yield (theta := np.asarray(theta))


_LIBRARIES = {"numpy": _numpy_iterates, "torch": _torch_iterates, "optax": _optax_iterates}


def twin(library, settings):
    return lambda run: _averaged(run, settings, _LIBRARIES[library](run, settings))


def random_limits(rng):
    """Keywords of `Capabilities`, each declared about a third of the time."""
    problems = ["quadratic", "curved", "regression", "linear"]
    options = {
        "problems": rng.choice(problems, rng.integers(1, 3), replace=False).tolist(),
        "max_dimension": 1,
        "max_batch": int(rng.choice([1, 3, 64])),
        "max_replicates": int(rng.choice([70, 333])),
        "max_gradient": float(10 ** rng.uniform(-3, 12)),
        "growing_batches": False,
        "decaying_rate": False,
        "average_from": int(rng.choice([3, 50, 2000])),
        "last_step_only": True,
        "average_only": True,
    }
    return {key: value for key, value in options.items() if rng.random() < 0.35}


def limited(implementation, limits):
    """Shows only what the limits say, and raises if a run goes past one."""

    def within(run):
        sizes = {run.batch_size(i) for i in (1, run.steps)}
        assert run.scenario.problem.kind in limits.get("problems", [run.scenario.problem.kind])
        assert run.start.shape[0] <= limits.get("max_replicates", math.inf)
        assert run.start.shape[1] <= limits.get("max_dimension", math.inf)
        assert max(sizes) <= limits.get("max_batch", math.inf)
        assert len(sizes) == 1 or limits.get("growing_batches", True)
        assert run.learning_rate(1) == run.learning_rate(2) or limits.get("decaying_rate", True)
        unclipped, most = run.gradient, limits.get("max_gradient", math.inf)
        run.gradient = lambda theta, samples: unclipped(theta, samples).clip(-most, most)
        outputs = [pair[1] if limits.get("average_only") else pair for pair in implementation(run)]
        return outputs[-1:] if limits.get("last_step_only") else outputs

    return within


def wrong_after(implementation, step, factor):
    """Its learning rate is that many times too large after that step."""

    def wrong(run):
        right = run.learning_rate
        run.learning_rate = lambda i: right(i) * (factor if i > step else 1)
        return implementation(run)

    return wrong
