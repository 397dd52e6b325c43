"""Which update the steps follow: its rule, its clipping and its settings, by least squares."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

from theorems.algorithm.update import Update
from theorems.algorithm.updates import Adam, AdamW, KerasAdam, KerasSgd, Sgd
from theorems.errors import InputError
from theorems.gating.diagnosis import wording
from theorems.gating.diagnosis.explanation import Explanation
from theorems.gating.diagnosis.faulty_updates import (
    DecayedLate,
    Restarted,
    Shrinking,
    UncorrectedAdam,
    UncorrectedAdamW,
    clipped_together,
)
from theorems.gating.diagnosis.fit import TOGETHER, Fit, form, settings
from theorems.gating.diagnosis.opening import Opening
from theorems.gating.diagnosis.steps import Steps, reproduces

# The rules of a family are alike enough that a fit of one is a first guess at another.
# Where the steps cannot part them, the declared kind is named, or else the first.
_FAMILIES: tuple[tuple[Update, ...], ...] = (
    (
        Sgd(),
        Sgd(momentum=0.9, nesterov=True),
        KerasSgd(),
        KerasSgd(momentum=0.9, nesterov=True),
        Shrinking(),
    ),
    (Adam(), AdamW(), KerasAdam(), UncorrectedAdam(), UncorrectedAdamW()),
)
_LONGER = 32  # steps, for a setting that the first few leave in doubt
# Over all fits. A long opening means that the declared rule, which comes first, is nearly right.
_FITTED_STEPS = 300
_FURTHER_DESCENTS = 4
_CLIPPINGS = (None, "clip_norm", "clip_value", TOGETHER)


def _search(opening: Opening, runs: Sequence[Steps], free_rates: bool) -> Iterator[Fit]:
    """Fits of the declared form, and then of others, changing the clipping and the rule in turn."""
    declared, d = runs[0].update, opening.before.shape[2]
    clipping = "clip_norm" if declared.clip_norm else "clip_value" if declared.clip_value else None
    idle: dict[str | None, bool] = {
        TOGETHER: free_rates or all(min(run.call_size, len(run.start)) == 1 for run in runs),
        ("clip_value" if declared.clip_norm else "clip_norm"): d == 1,
    }
    clippings = [each for each in dict.fromkeys((clipping, *_CLIPPINGS)) if not idle.get(each)]
    given = Fit(opening, free_rates, declared, clipping, settings(declared))
    done: dict[Any, Fit] = {}

    def attempts(origin: Fit, rules: Sequence[Update], ways: Sequence[str | None]) -> Iterator[Fit]:
        for rule, way in ((rule, way) for way in ways for rule in rules):
            earlier = done.get((form(rule), way))
            guess = origin.recast(rule, way)
            if earlier is None or guess.cost < earlier.cost:
                done[form(rule), way] = guess.solved()
                yield done[form(rule), way]

    def best(family: Sequence[Update]) -> Fit:
        forms = set(map(form, family))
        return min((fit for fit in done.values() if form(fit.rule) in forms), key=lambda f: f.cost)

    families = [
        sorted(family, key=lambda rule: type(rule) is not type(declared))
        for family in sorted(_FAMILIES, key=lambda family: form(declared) not in map(form, family))
    ]
    for family in families:
        leader = declared if form(declared) in map(form, family) else family[0]
        yield from attempts(given, [leader], clippings)
    for family in families:
        yield from attempts(given, family, list(dict.fromkeys([best(family).clipping, clipping])))
        yield from attempts(best(family), family, [best(family).clipping])
        yield from attempts(best(family), [best(family).rule], clippings)
        yield from attempts(best(family), family, [best(family).clipping])
    # The best of all may be in a long, curved valley, as Keras's eps makes with β₂.
    fit = best([rule for family in families for rule in family])
    for _ in range(_FURTHER_DESCENTS):
        if (further := fit.solved()).cost > fit.cost / 2:
            return
        yield (fit := further)


def _checked(fit: Fit, declared: Update) -> Update | None:
    """As a valid update, under the plainest of the names that it has."""
    fields = {name: getattr(fit.update, name) for name in type(fit.rule).model_fields}
    kind: type[Update] = type(fit.rule)
    if fields.get("momentum") == 0:
        fields |= {"nesterov": False} | ({"dampening": 0} if "dampening" in fields else {})
    if not fields["weight_decay"]:
        for twins in ((Adam, AdamW), (UncorrectedAdam, UncorrectedAdamW)):
            kind = twins[isinstance(declared, AdamW)] if kind in twins else kind
    try:
        return kind(**fields)
    except InputError:
        return None


def fitted(runs: Sequence[Steps], declared: bool, free_rates: bool) -> Iterator[Explanation]:
    """Updates that fit the opening steps, the likeliest first. None has met the common test yet.

    With `free_rates` each step may have any rate, and the model's rates are still to be found.
    """
    if not runs[0].update.is_built_in or (opening := Opening.of(runs)) is None:
        return
    stated, seen = runs[0].update, set()
    longer = cache(partial(Opening.of, runs, _LONGER))

    def readings(fit: Fit) -> Iterator[Fit | None]:
        yield fit.rounded(stated, closely=False)
        if (fit := replace(fit, opening=longer() or opening).solved()).is_near:
            yield from (fit.rounded(stated, closely) for closely in (False, True))

    affordable = max(len(_CLIPPINGS), _FITTED_STEPS // len(opening.before))
    for fit in islice(_search(opening, runs, free_rates), affordable):
        for short in readings(fit) if fit.is_near else ():
            if not short or not (update := _checked(short, stated)):
                continue
            if not (update := _with_a_pinned_limit(runs, update)):
                continue
            limit = short.values["limit"] if short.clipping == TOGETHER else None
            if (update != stated or limit) and (update, limit) not in seen:
                seen.add((update, limit))
                yield _explanation(runs, update, limit, declared)


def _with_a_pinned_limit(runs: Sequence[Steps], update: Update) -> Update | None:
    """A fit can stop at the least of many limits that all give the steps, no limit among them."""
    way = "clip_norm" if update.clip_norm else "clip_value"

    def fits(limit: float | None) -> bool:
        return reproduces([run.but(update=update.replace(**{way: limit})) for run in runs])

    if not (limit := getattr(update, way)) or not fits(2 * limit):
        return update
    return update.replace(**{way: None}) if fits(None) else None


def _explanation(
    runs: Sequence[Steps], update: Update, together: float | None, declared: bool
) -> Explanation:
    model = [run.but(update=update) for run in runs]
    if together:
        model = [run.but(gradient=clipped_together(run, together)) for run in model]
        update = update.replace(clip_norm=together)
    steady = all(run.rates.min() == run.rates.max() for run in runs)
    parts, weaker = wording.differences(update, runs[0].update, declared, bool(together), steady)
    table = None if declared else wording.table(update)
    declaration = table and {"update": table}
    return Explanation("; ".join(parts), model, weaker, declaration=declaration, causes=len(parts))


def decayed_late(runs: Sequence[Steps]) -> Iterator[Explanation]:
    stated = runs[0].update
    if stated.is_built_in and (decay := vars(stated).get("weight_decay")):
        late = DecayedLate(update=stated.replace(weight_decay=0), decay=decay)
        text = "weight decay is applied after the step, to the new θ"
        yield Explanation(text, [run.but(update=late) for run in runs])


def restarted(runs: Sequence[Steps]) -> Iterator[Explanation]:
    """The state is lost, as on resuming into a new optimiser: at one step, or at each run's own."""
    own = [run.miss.step if run.miss else len(run.rates) + 1 for run in runs]
    first = min(run.miss.step for run in runs if run.miss)
    if first > 1 and runs[0].update.init(runs[0].start):
        for steps in dict.fromkeys([(first,) * len(runs), tuple(own)]):
            model = [
                run.but(update=Restarted(update=run.update, at=step))
                for run, step in zip(runs, steps, strict=True)
            ]
            yield Explanation(f"the optimiser's state is lost at step {first}", model)
