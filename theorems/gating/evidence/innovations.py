"""Evidence from the law of the noise that each step implies."""

from functools import partial

import numpy as np

from theorems.arrays import Floats, Integers
from theorems.checks import against_law
from theorems.checks.judging import Finding, Probe, most_suspicious
from theorems.gating.evidence.coins import fairness, share_figure
from theorems.gating.evidence.kind import Evidence, Plan, hidden_by_rounding
from theorems.gating.innovations import obstacle_to_innovations
from theorems.gating.spikes import spike_chance
from theorems.gating.trial import Trial
from theorems.model.feasibility import MIN_REPLICATES

_SHARES = {"sign": "share above the median", "size": "share outside the quartiles"}


def obstacle(first: Trial) -> str:
    """Why the innovations cannot be tested here; empty if they can."""
    if not first.trace.shows_every_iterate:
        return "they need every iterate"
    if reason := obstacle_to_innovations(first.scenario):
        return reason
    if not first.innovations.sharp:
        return hidden_by_rounding(first.trace.steps.tolist())
    return "" if first.innovations.values.size >= MIN_REPLICATES else "there are too few"


class NoiseLaw(Evidence):
    name = "innovations"
    statement = "The noise that each step implies must have the noise's own law."

    def plan(self, first: Trial) -> Plan:
        if reason := "the noise has spikes" if spike_chance(first.scenario) else obstacle(first):
            shown = first.trace.shows_every_iterate  # otherwise the capabilities have said so
            return Plan(omitted={"independence and innovations": reason} if shown else {})
        probes = [
            Probe("KS", partial(_pooled, against_law.kolmogorov_smirnov)),
            Probe("AD", partial(_pooled, against_law.anderson_darling), quiet=True),
            Probe("tail counts", partial(_pooled, against_law.tail_counts), quiet=True),
            Probe("by step", _by_step, quiet=True),
        ]
        plan = Plan(probes, last_step=int(first.innovations.steps[-1]))
        if blurred := np.setdiff1d(first.trace.steps, first.innovations.steps).tolist():
            plan.omitted["innovations at some steps"] = hidden_by_rounding(blurred)
        return plan


def _pooled(measure: against_law.Measurement, trial: Trial) -> Finding:
    found = trial.innovations
    where = f"steps {found.steps[0]} to {found.steps[-1]}, in {found.values.size:,} innovations"
    return measure(found.values.ravel(), found.law, where)


def _by_step(trial: Trial) -> Finding:
    """Each step alone, and stretches that double in length."""
    steps = trial.innovations.steps
    doubling = 2 ** np.arange(len(steps).bit_length()) - 1
    return most_suspicious(
        _in_stretches(coins, steps, starts, _SHARES[name])
        for name, coins in trial.innovations.coins.items()
        for starts in (np.arange(len(steps)), doubling)
    )


def _in_stretches(coins: Floats, steps: Integers, starts: Integers, quantity: str) -> Finding:
    lengths = np.diff(starts, append=len(steps))
    sums = np.add.reduceat(coins.sum(axis=(1, 2), dtype=float), starts)
    counts, ends = lengths * float(coins[0].size), steps[starts + lengths - 1]

    def where(k: int) -> str:
        return f"step {ends[k]}" if lengths[k] == 1 else f"steps {steps[starts[k]]} to {ends[k]}"

    label = "step" if lengths.max() == 1 else "last step of the stretch"
    figure = partial(share_figure, "Innovations by step", quantity, ends, label, sums, counts)
    return fairness(sums, counts, quantity, where, figure)
