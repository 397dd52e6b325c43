"""Evidence that planted outliers get through."""

import numpy as np

from theorems.checks.figures import series
from theorems.checks.judging import Finding, Probe
from theorems.gating.evidence.innovations import obstacle
from theorems.gating.evidence.kind import Evidence, Plan
from theorems.gating.spikes import SPIKE, spike_chance
from theorems.gating.trial import Trial
from theorems.inference.means import binomial_pvalues
from theorems.results import Axis, Figure

_DRAWN = 40  # steps in the figure


class Outliers(Evidence):
    name = "outliers"
    statement = "Planted outliers must reach the iterates, as often as they are drawn."

    def plan(self, first: Trial) -> Plan:
        applies = spike_chance(first.scenario) and not obstacle(first)
        return Plan([Probe("count", _count, quiet=True)] if applies else [])


def _count(trial: Trial) -> Finding:
    """Samples stay independent, so the count is binomial however they are assigned to batches."""
    found, chance = trial.innovations, spike_chance(trial.scenario)
    sizes = trial.scenario.batch.at(found.steps)[:, None, None]
    spikes = np.clip(np.round(found.values * np.sqrt(sizes) / SPIKE), 0, sizes)
    arrived, draws = spikes.sum(axis=(1, 2)).cumsum(), sizes.cumsum() * found.values[0].size

    def figure(miss: float) -> Figure:
        rows = np.unique(np.linspace(0, len(draws) - 1, _DRAWN).round().astype(int))
        counts = np.arange(2 * draws[-1] * chance + 100)  # well past any that is likely
        allowed = [
            counts[binomial_pvalues(np.minimum(counts, n), n, chance) > miss] for n in draws[rows]
        ]
        limits, steps = np.array([each[[0, -1]] for each in allowed]).T, found.steps[rows]
        return Figure(
            title="Outliers that reached the iterates",
            caption="The check passes if the count ends in the band.",
            x=Axis(label="step"),
            y=Axis(label="outliers so far"),
            series=[
                series("allowed", "band", steps, *limits),
                series("drawn, on average", "predicted", steps, draws[rows] * chance),
                series("observed", "observed", steps, arrived[rows]),
            ],
        )

    pvalue = float(binomial_pvalues(arrived[-1], draws[-1], chance))
    detail = f"of {draws[-1]:,.0f} draws, those of {SPIKE:.0e} noise scales that arrived in full"
    return Finding("spikes", draws[-1] * chance, arrived[-1], pvalue, detail, figure=figure)
