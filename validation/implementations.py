"""One configurable SGD, and from it the correct variants and faults that test the gate."""

from functools import partial

import numpy as np


def plain(run):
    theta, average = run.start, 0
    for i in range(1, run.steps + 1):
        samples = run.draw(run.batch_size(i))
        theta = theta - run.learning_rate(i) * run.gradient(theta, samples).mean(axis=0)
        average = average + (theta - average) / i
        yield theta, average


def configurable(run, rate=None, draw=None, reduce=None, gradient=None, after=None, blend=None):
    """Plain SGD, with any one part replaced. `memory` carries a part's state between steps."""
    theta, average, memory = run.start, run.start, {}
    for i in range(1, run.steps + 1):
        samples = draw(run, i, memory) if draw else run.draw(run.batch_size(i))
        each = run.gradient(theta, samples)
        mean = reduce(run, each) if reduce else each.mean(axis=0)
        if gradient:
            mean = gradient(run, theta, samples, mean, memory)
        theta = theta - (rate(run, i) if rate else run.learning_rate(i)) * mean
        theta = after(theta) if after else theta
        average = blend(average, theta, i) if blend else average + (theta - average) / i
        yield theta, average


def variant(**parts):
    return partial(configurable, **parts)


def scaled_rate(factor):
    return variant(rate=lambda run, i: factor * run.learning_rate(i))


def scaled_batch(factor):
    return variant(draw=lambda run, i, _: run.draw(max(1, round(factor * run.batch_size(i)))))


def weight_decay(strength):
    return variant(gradient=lambda run, theta, samples, mean, _: mean + strength * theta)


def _mean_of_means(run, each):
    return (each[0] + each[1:].mean(axis=0)) / 2 if len(each) > 1 else each[0]


def _used_twice(run, i, memory):
    if i % 2:
        memory["samples"] = run.draw(run.batch_size(i))
    return memory["samples"]


def _half_twice(run, i, _):
    samples = run.draw(run.batch_size(i))
    half = samples[: max(1, len(samples) // 2)]
    return np.concatenate([half, half])


def _never_zeroed(run, theta, samples, mean, memory):
    memory["total"] = memory.get("total", 0) + mean
    return memory["total"]


def _momentum(run, theta, samples, mean, memory):
    memory["velocity"] = 0.9 * memory.get("velocity", mean) + 0.1 * mean
    return memory["velocity"]


def _stale(run, theta, samples, mean, memory):
    old, memory["theta"] = memory.get("theta", theta), theta
    return run.gradient(old, samples).mean(axis=0)


def rounded(bits, theta):
    mantissa, exponent = np.frexp(theta)
    return np.ldexp(np.round(mantissa * 2**bits) / 2**bits, exponent)


def _clip(limit):
    return variant(reduce=lambda run, each: np.clip(each, -limit(run), limit(run)).mean(axis=0))


def _from_replicates(choose):
    return variant(draw=lambda run, i, _: run.draw(run.batch_size(i))[:, choose(run.replicates)])


def _resumed(run, i):
    return run.learning_rate(i - run.steps // 2 if i > run.steps // 2 else i)


# Each fault, and words that a right diagnosis must contain.
FAULTS = {
    "sum-instead-of-mean": (variant(reduce=lambda run, each: each.sum(axis=0)), "summed over"),
    "divided-twice": (scaled_rate(0.5), "0.50 times the learning rate"),
    "mean-of-means": (variant(reduce=_mean_of_means), "weighted unequally"),
    "workers-share-a-seed": (variant(draw=_used_twice), "samples are reused"),
    "ranks-share-data": (variant(draw=_half_twice), "half the stated"),
    "accumulation-wiped": (
        variant(reduce=lambda run, each: each[len(each) // 2 :].sum(axis=0) / len(each)),
        "lost in accumulation",
    ),
    "never-zeroed": (variant(gradient=_never_zeroed), "never zeroed"),
    "scheduler-off-by-one": (
        variant(rate=lambda run, i: run.learning_rate(max(i - 1, 1))),
        "that of step i−1",
    ),
    "scheduler-per-process": (
        variant(rate=lambda run, i: run.learning_rate(2 * i - 1)),
        "that of step 2i−1",
    ),
    "wrong-exponent": (
        variant(rate=lambda run, i: run.learning_rate(i) * i**0.05),
        "exponent 0.55",
    ),
    "averaging-swapped": (
        variant(blend=lambda average, theta, i: (average + (i - 1) * theta) / i),
        "swapped",
    ),
    "clipping": (_clip(lambda run: 100 * run.scenario.noise.scale), "clipped near 100"),
    "bfloat16": (variant(after=partial(rounded, 8)), "bfloat16"),
    "resume-restarts": (variant(rate=_resumed), "restarts at step 33"),
    "batch-never-grows": (
        variant(draw=lambda run, i, _: run.draw(run.batch_size(1))),
        "never grows",
    ),
    "weight-decay": (weight_decay(0.01), "weight decay is on: 0.01"),
    "momentum": (variant(gradient=_momentum), "momentum 0.9"),
    "stale-gradient": (variant(gradient=_stale), "stale"),
    "median": (variant(reduce=lambda run, each: np.median(each, axis=0)), "median"),
    "one-replicate": (_from_replicates(lambda n: np.zeros(n, int)), "not independent"),
    "clipping-at-1e12": (_clip(lambda run: 1e12), "clipped near 1e+12"),
    "half-duplicated": (_from_replicates(lambda n: np.arange(n) % (n // 2)), "not independent"),
    "loss-averaged-over-replicates": (
        variant(rate=lambda run, i: run.learning_rate(i) / run.replicates),
        "number of replicates",
    ),
}


def _epoch_repeats(run, i, memory):
    if i > 500:
        return memory[(i - 1) % 500 + 1]
    return memory.setdefault(i, run.draw(run.batch_size(i)))


def _without_outliers(run, each):
    typical = np.median(np.abs(each - np.median(each)))
    return np.where(np.abs(each - np.median(each)) > 300 * typical, 0, each).mean(axis=0)


def _skips_spikes(run, theta, samples, mean, memory):
    typical = memory.setdefault("typical", np.median(np.abs(mean)))
    return np.where(np.abs(mean).max(axis=1, keepdims=True) > 1e8 * typical, 0, mean)


def _jitter(run, each):
    """Only just past the rounding allowance, where an idle clipping limit fits as well."""
    return each.mean(axis=0) + 6e-6 * np.abs(each).mean(axis=0)


def _antithetic(run, i, _):
    samples = run.draw(run.batch_size(i))
    half = len(samples) // 2
    return np.concatenate([samples[: len(samples) - half], -samples[:half]])


def _padded(run, each):
    return each.sum(axis=0) / (len(each) + (-len(each) % 8 if len(each) > 8 else 0))


def _nesterov(run, theta, samples, mean, memory):
    memory["velocity"] = 0.5 * memory.get("velocity", 0) + mean
    return mean + 0.5 * memory["velocity"]


def _rmsprop(run, theta, samples, mean, memory):
    memory["square"] = 0.99 * memory.get("square", mean**2) + 0.01 * mean**2
    return mean / (np.sqrt(memory["square"]) + 1e-8)


def _trimmed_mean(run, each):
    return (np.sort(each, axis=0)[1:-1] if len(each) > 2 else each).mean(axis=0)


def _with_replacement(run, each):
    return each[np.random.default_rng(len(each)).integers(len(each), size=len(each))].mean(axis=0)


def _yields_early(run):
    theta = run.start
    for following, _ in plain(run):
        yield theta
        theta = following


def _discards(run, i, _):
    if i % 10 == 1 < i:
        run.draw(1)
    return run.draw(run.batch_size(i))


def _loader_restarts(run, i, memory):
    if i == 1:
        memory["all"] = run.draw(sum(map(run.batch_size, range(1, run.steps + 1))))
    first = 0 if i in (1, run.steps // 2 + 1) else memory["next"]
    memory["next"] = first + run.batch_size(i)
    return memory["all"][first : memory["next"]]


def _average_restarts(average, theta, i):
    return average + (theta - average) / (i if i < 12 else i - 11)


def _heavy_ball(before):
    """Momentum 0.9, on what `before` makes of θ and the mean gradient."""

    def gradient(run, theta, samples, mean, memory):
        memory["velocity"] = 0.9 * memory.get("velocity", 0) + before(theta, mean)
        return memory["velocity"]

    return variant(gradient=gradient)


def _norm_clipped(mean, axis=None):
    return mean / np.maximum(np.linalg.norm(mean, axis=axis, keepdims=True), 1)


def _adam(run, theta, samples, mean, memory):
    i = memory["i"] = memory.get("i", 0) + 1
    m = memory["m"] = 0.9 * memory.get("m", 0) + 0.1 * mean
    v = memory["v"] = 0.999 * memory.get("v", 0) + 0.001 * mean**2
    return m / (1 - 0.9**i) / (np.sqrt(v / (1 - 0.999**i)) + 1e-8)


def _rate_times(factor):
    return variant(rate=lambda run, i: run.learning_rate(i) * factor(run, i))


# Further faults. None as the words means that no diagnosis is expected.
OTHER_FAULTS = {
    "warm-up": (_rate_times(lambda run, i: min(1, i / 3)), "wrong length"),
    "rate-floor": (variant(rate=lambda run, i: max(run.learning_rate(i), 1e-3)), "stops decaying"),
    "skips-every-100th": (_rate_times(lambda run, i: i % 100 != 0), "wrong length"),
    "divides-by-b-plus-1": (variant(reduce=lambda run, g: g.sum(axis=0) / (len(g) + 1)), "b + 1"),
    "uphill": (scaled_rate(-0.05), "uphill"),
    "frozen": (scaled_rate(0), "never move"),
    "batch-capped-at-256": (
        variant(draw=lambda run, i, _: run.draw(min(256, run.batch_size(i)))),
        "draws 1,686 samples",
    ),
    "epoch-repeats": (variant(draw=_epoch_repeats), "draws 1,000 samples"),
    "coordinates-share-noise": (
        variant(draw=lambda run, i, _: (s := run.draw(run.batch_size(i)))[..., [0] * s.shape[2]]),
        None,
    ),
    "drops-outliers": (variant(reduce=_without_outliers), "outliers are suppressed"),
    "skips-spikes": (variant(gradient=_skips_spikes), "outliers are suppressed"),
    "clipping-at-1e9-scales": (
        _clip(lambda run: 1e9 * run.scenario.noise.scale),
        "outliers are suppressed",
    ),
    "antithetic": (variant(draw=_antithetic), None),
    "padded-to-8": (variant(reduce=_padded), "wrong length"),
    "jitter": (variant(reduce=_jitter), None),
    "sign-descent": (variant(reduce=lambda run, each: np.sign(each.mean(axis=0))), "sign"),
    "nesterov": (variant(gradient=_nesterov), "Nesterov momentum 0.5"),
    "flushes-small-values": (variant(after=lambda t: np.where(np.abs(t) < 1e-10, 0, t)), None),
    "rmsprop": (variant(gradient=_rmsprop), None),
    "trimmed-mean": (variant(reduce=_trimmed_mean), None),
    "parameters-in-a-box": (variant(after=lambda t: np.clip(t, -1e7, 1e7)), None),
    "clipping-at-1e8": (_clip(lambda run: 1e8), "clipped near 1e+08"),
    "with-replacement": (variant(reduce=_with_replacement), "weighted unequally"),
    "yields-early": (_yields_early, "before the update"),
    "exponential-average": (variant(blend=lambda a, t, i: 0.9 * a + 0.1 * t), "exponential"),
    "average-counts-start": (variant(blend=lambda a, t, i: a + (t - a) / (i + 1)), "the start"),
    "schedule-counts-micro-batches": (
        variant(rate=lambda run, i: run.learning_rate(2 * i)),
        "the schedule advances twice a step",
    ),
    "schedule-counts-epochs": (
        variant(rate=lambda run, i: run.learning_rate((i - 1) // 10 + 1)),
        "only once in 10 steps",
    ),
    "discards-a-sample-each-epoch": (variant(draw=_discards), "drawn and never used"),
    "loader-restarts": (variant(draw=_loader_restarts), "the loader restarts at step 33"),
    "average-restarts": (variant(blend=_average_restarts), "the average restarts at step 12"),
    "momentum-and-weight-decay": (
        _heavy_ball(lambda theta, mean: mean + 0.01 * theta),
        "momentum 0.9 is on; weight decay is on: 0.01·θ",
    ),
    "momentum-and-norm-clipping": (
        _heavy_ball(lambda theta, mean: _norm_clipped(mean)),
        "momentum 0.9 is on; gradients are clipped near 1 in norm",
    ),
    "norm-clipping-by-row": (
        variant(reduce=lambda run, each: _norm_clipped(each.mean(axis=0), axis=1)),
        "clipped near 1 in norm, after averaging",
    ),
    "norm-clipping-of-the-stack": (
        variant(reduce=lambda run, each: _norm_clipped(each.mean(axis=0))),
        "one norm over all the stacked replicates",
    ),
    "adam": (variant(gradient=_adam), "the update is Adam (or AdamW with a decay too"),
}


def _float32(run):
    theta, average = run.start.astype(np.float32), np.float32(0)
    for i in range(1, run.steps + 1):
        samples = run.draw(run.batch_size(i)).astype(np.float32)
        mean = run.gradient(theta, samples).astype(np.float32).mean(axis=0)
        theta = theta - np.float32(run.learning_rate(i)) * mean
        average = average + (theta - average) / np.float32(i)
        yield theta, average


def _in_place_with_summed_average(run):
    theta, total = run.start, np.zeros_like(run.start)
    for i in range(1, run.steps + 1):
        theta -= run.learning_rate(i) * run.gradient(theta, run.draw(run.batch_size(i))).mean(
            axis=0
        )
        total += theta
        yield theta, total / i


def _micro_batches(run, each):
    parts = [part for part in np.array_split(each, 3) if len(part)]
    return sum(part.mean(axis=0) * len(part) / len(each) for part in parts)


def drawn_ahead(run, i, memory, shuffle=False, spare=10):
    if i == 1:
        memory["all"] = run.draw(sum(map(run.batch_size, range(1, run.steps + 1))) + spare)
        if shuffle:
            np.random.default_rng(0).shuffle(memory["all"])
    samples, memory["all"] = np.split(memory["all"], [run.batch_size(i)])
    return samples


CORRECT = {
    "running-average": plain,
    "float32": _float32,
    "in-place-summed-average": _in_place_with_summed_average,
    "micro-batches": variant(reduce=_micro_batches),
    "reversed-sum": variant(reduce=lambda run, each: each[::-1].cumsum(axis=0)[-1] / len(each)),
    "drawn-ahead": variant(draw=drawn_ahead),
}
CORRECT_WITHOUT_REPLAY = {"shuffled": variant(draw=partial(drawn_ahead, shuffle=True, spare=0))}
