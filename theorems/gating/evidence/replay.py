"""Evidence that needs no statistics: the same samples must give the same steps."""

from theorems.checks.judging import Probe
from theorems.gating.evidence.kind import Evidence, Plan, hidden_by_rounding
from theorems.gating.replay import Replay, replay_average, replay_trace
from theorems.gating.trial import Trial


class Replayed(Evidence):
    name = "replay"
    statement = (
        "Each step is recomputed from the implementation's own previous iterate and the same "
        "samples, and the average from its own iterates, to float32 rounding."
    )

    def plan(self, first: Trial) -> Plan:
        trace, average, plan = first.trace, first.scenario.average, Plan()
        for replay in replay_trace(trace) if first.replay else []:
            if self._add(plan, "replay" if replay.what == "iterate" else "averaging", replay):
                plan.last_step = int(replay.steps[replay.resolved].max(initial=plan.last_step))
        plan.lesser = None if plan.probes else Averaged
        if trace.averages is None:
            plan.omitted["averaging"] = "no average was yielded"
        elif average.start > first.scenario.steps:
            plan.omitted["averaging"] = f"the run ends before step {average.start:,}, its start"
        elif trace.iterates is not None and trace.shows_every_iterate:
            own = replay_average(average, trace.start, trace.iterates, trace.averages)
            self._add(plan, "averaging", own)
        return plan

    @staticmethod
    def _add(plan: Plan, name: str, replay: Replay) -> bool:
        """Add its check, unless agreement would show nothing."""
        if replay.first_wrong:
            plan.first_wrong = min(replay.first_wrong, plan.first_wrong or replay.first_wrong)
        elif not replay.resolved.any():
            plan.omitted[name] = hidden_by_rounding(replay.steps.tolist())
            return False
        elif replay.unresolved.size:
            plan.omitted[f"{name} at some steps"] = hidden_by_rounding(replay.unresolved.tolist())
        finding = replay.finding()
        plan.probes.append(Probe(name, lambda _: finding, quiet=name != "replay"))
        return True


class Averaged(Replayed):
    """What is left when no step is recomputed."""

    name = "averaging"
    statement = (
        "The average is recomputed from the implementation's own iterates, to float32 rounding. "
        "This says nothing of the iterates themselves."
    )
