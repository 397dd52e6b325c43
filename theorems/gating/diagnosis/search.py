"""The order in which causes are tried: the most specific first, and rivals side by side."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from theorems.gating.diagnosis import gradients, rates, stretches, summaries, updates, weights
from theorems.gating.diagnosis.explanation import Explanation, TooManyRivals, shared, survivors
from theorems.gating.diagnosis.sampled import Sampled
from theorems.gating.diagnosis.steps import Steps, reproduces

# Steps must miss by this many allowances. Many a model also fits steps that only just miss.
_CLEARLY = 4
_TRIES = 4  # fitted updates that are put to the test


def _are_clearly_wrong(runs: Sequence[Steps]) -> bool:
    excesses = (excess for run in runs if run.miss for _, excess in run.excesses())
    return any(not excess.max() <= _CLEARLY for excess in excesses)


def _rate_rounds(found: Sequence[rates.Rates]) -> Iterator[list[Explanation]]:
    for rules in (rates.named, rates.power_laws, rates.unnamed):
        yield survivors(rules(found))


def _rounds(
    runs: Sequence[Steps],
    declared: bool,
    sampled: Sequence[Sampled],
    rivals: Sequence[Explanation],
) -> Iterator[list[Explanation]]:
    """The survivors of each round. A later round has more freedom, or two causes at once."""
    yield survivors(gradients.frozen(runs))
    found = rates.of_all(runs)
    single = [
        rivals,
        gradients.yields_early(runs),
        gradients.low_precision(runs),
        gradients.divisors(runs),
        gradients.substitutes(runs),
        rates.named(found),
        updates.restarted(runs),
        updates.decayed_late(runs),
    ]
    of_samples = (
        summaries.copied_replicates,
        summaries.median,
        summaries.stale,
        summaries.clipping,
        stretches.explanations,
    )
    single += [explain(sampled) for explain in of_samples if sampled]
    tried = islice(updates.fitted(runs, declared, free_rates=False), _TRIES)
    # The fitted updates differ only in digits, or in names that the steps cannot part.
    fitted = list(islice((each for each in tried if reproduces(each.model)), 1))
    yield survivors(chain(*single)) + [each for each in fitted if each.causes == 1]
    yield survivors(gradients.factors(runs))
    yield fitted
    yield survivors(rates.power_laws(found))
    yield survivors(rates.unnamed(found))
    if sampled:
        yield survivors(weights.unequal(sampled))
        yield survivors(weights.suppressed_outliers(sampled))
    for update in islice(updates.fitted(runs, declared, free_rates=True), _TRIES):
        if reproduces(update.model):
            yield [update]
        for fitting in _rate_rounds(rates.of_all(update.model)):
            yield [update.then(each) for each in fitting]


def explain_steps(
    runs: Sequence[Steps],
    declared: bool = True,
    *,
    sampled: Sequence[Sampled] = (),
    rivals: Sequence[Explanation] = (),
) -> Explanation | None:
    """The cause whose model reproduces every run; None if the steps are right, or it is in doubt.

    `declared` says that the user chose the update. `sampled` holds the same runs with their
    samples, if those are known, and `rivals` are the caller's own suspicions, to be tested alike.
    """
    with np.errstate(all="ignore"):  # a wrong model may overflow, and then fails the test
        if any(len(run.path) < 2 for run in runs) or not _are_clearly_wrong(runs):
            return None
        try:
            fitting = next(filter(None, _rounds(runs, declared, sampled, rivals)), None)
        except TooManyRivals:
            return None
    return shared(fitting) if fitting else None
