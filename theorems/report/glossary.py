"""The terms and symbols of a report. The page explains each beside the text that uses it.

docs/glossary.md lists the same, and a test keeps the two alike.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from theorems.results import Results, Section, Verdict


class Term(NamedTuple):
    name: str
    pattern: str  # how plain text or TeX writes it
    meaning: str


VERDICTS = {
    Verdict.PASSED: "the runs bear the prediction out",
    Verdict.FAILED: "the runs contradict the prediction",
    Verdict.INCONCLUSIVE: "neither was shown, which is not a pass",
    Verdict.NOT_APPLICABLE: "an assumption does not hold, or nothing could be judged",
}
# fmt: off
GENERAL = [Term(*entry) for entry in (  # explained once in a report, and not in every scenario
    ("scenario", r"[Ss]cenario",
     "one experiment: a problem, a noise law, the schedules, and how many steps and runs"),
    ("check", r"[Cc]hecks?\b", "one comparison with a prediction, which ends in a verdict"),
    ("level", r"[Ff]alse-alarm",
     "the false-alarm level: the most that the chance can be of correct code failing any check"),
)]
TERMS = GENERAL + [Term(*entry) for entry in (
    ("gate", r"\b[Gg]ate\b", "the test of your own SGD or trainer, made to be run in CI"),
    ("recipe", r"[Rr]ecipe",
     "your declaration of what the code should do: its update, schedules and average"),
    ("trainer", r"[Tt]rainer", "training code that owns its loop, given a model and a dataset"),
    ("protocol", r"[Pp]rotocol", "the rules for how your code is called, and what it hands back"),
    ("capabilities", r"capabilit", "what your code declares that it can run, and what it shows"),
    ("not exercised", r"[Nn]ot exercised", "what this run did not test, so a pass says nothing of"),
    ("sweep, point", r"\b[Ss]weep",
     "one scenario at every combination of some values; each combination is a point"),
    ("N", r"\bN\b|_N\b", "the number of steps"),
    ("θ, θ*", r"θ|\\theta", "the iterate, and the minimizer; the error is θ − θ*"),
    ("γ, c, ρ", r"γ|\\gamma|ρ|\\rho|cλ", "the learning rate at step i is γ = c·i^−ρ"),
    ("b, r", r"\b[br]\b|\bb_", "the batch size at step i is b, which grows as i^r"),
    ("α", r"α|\\alpha|tail ind",
     "the tail index: values above x have a chance of about x^−α, and below 2 the variance is "
     "infinite"),
    ("β", r"β|\\beta", "the skew of a stable law, from −1 to 1"),
    ("ζ, T", r"ζ|\\zeta|\bT\(", "the gradient noise at the minimizer, and its tail P(‖ζ‖ > x)"),
    ("A, λ, μ", r"\bA\b(?! [a-z]|²)|λ|μ|\\mu\b",
     "the Hessian at the minimizer (or the mean gradient's Jacobian), its eigenvalues, and the "
     "least of them"),
    ("p", r"\bp ?[=<≤]|\^p\b|power p",
     "the order of a moment: the mean of ‖error‖^p"),
    ("q", r"\bq\b|\bq_", "the most that one step multiplies the error by, apart from noise"),
    ("κ", r"κ|\\kappa",
     "how much the growing normaliser weakens the pull to the minimizer; it is 0 unless ρ = 1"),
    ("w_N, c_N", r"\b[wc]_N|normali[sz]er",
     "the normalisers, which scale the error and the sum of the errors so that they have a limit"),
    ("L", r"\bd?L_|Lévy", "the stable process that sums of the noise tend to"),
    ("⇒", r"⇒|\\Rightarrow", "convergence in distribution"),
    ("d, σ²", r"\bd = |\{d-1\}|σ²|\\sigma\^2", "the dimension, and the variance of each feature"),
    ("h′(0)", r"h′", "the mean log of the factor that one step multiplies the error by"),
    ("replicate", r"replicate", "one independent run of SGD; in a trainer, one parameter"),
    ("average", r"[Aa]veraging|[Tt]he average",
     "the running mean of the iterates (Polyak–Ruppert), or the weighted one that was declared"),
    ("horizon", r"horizon", "the number of steps that are run, as against the limit of many"),
    ("checkpoint", r"[Cc]heckpoints",
     "a step at which the runs are recorded and compared with their law; not a saved model"),
    ("pilot", r"[Pp]ilot",
     "samples that no run uses, from which your own problem's minimizer, curvature and noise law "
     "are estimated"),
    ("exact law", r"exact (law|moment)",
     "the distribution after exactly this many steps, computed from the scenario with no "
     "simulation and no limit"),
    ("stable law", r"stable (limit|law|fit)",
     "what sums of heavy-tailed values tend to, in place of a normal law"),
    ("limit law", r"limit law", "the law that a theorem gives the scaled error, after many steps"),
    ("stationary law", r"stationary", "the law that a process settles into, and then keeps"),
    ("spectral measure", r"[Ss]pectral measure",
     "how the very large values of a heavy-tailed vector are shared among directions"),
    ("characteristic function", r"[Cc]haracteristic function",
     "the mean of exp(i·t·x) as a function of t, which fixes a law even if it has no moments"),
    ("extreme directions", r"extreme directions|\bsectors?\b",
     "where the largest errors point, counted in sectors of a plane"),
    ("spectral radius", r"spectral radius",
     "the factor by which a step, repeated without noise, multiplies the error in the long run"),
    ("linearised recursion", r"linearised",
     "SGD on the same samples, with the gradient replaced by its linear part at the minimizer"),
    ("KS distance", r"\bKS\b|Kolmogorov",
     "the largest gap between two distribution functions (Kolmogorov–Smirnov); predicted is what "
     "sampling alone would leave"),
    ("AD, A²", r"\bAD\b|A²|Anderson",
     "the Anderson–Darling test and its statistic, which weights the tails; about 1 if the law is "
     "right"),
    ("Hill, k", r"Hill", "Hill's estimate of the tail index, from the k largest values"),
    ("tail counts", r"tail counts", "how many values lie beyond far quantiles of the law"),
    ("envelope", r"envelope", "an upper bound on the moment at every step"),
    ("truncated moment", r"truncated",
     "a mean in which huge values are capped, which can only lower it"),
    ("slope", r"slope", "the exponent of a power law, fitted on logarithmic axes"),
    ("equivalence", r"equivalence",
     "showing that a distance, with the radius of its sampling error added, is within a margin"),
    ("sharp exponent", r"sharp",
     "the power of γ/b at which a moment really falls, which beats that of the bound"),
    ("margin", r"margin",
     "the largest distance that still counts as near; 0.05 unless the scenario sets it"),
    ("sampling radius", r"sampling radius",
     "how far sampling alone could move a measured distance"),
    ("spread", r"\bspread\b",
     "a law's width, measured between its quartiles since it may have no variance"),
    ("expected jumps", r"expected jumps",
     "how many noise values as large as the normaliser a run should meet, which is 1"),
    ("effective directions", r"effective directions",
     "how many equally used directions would spread the rows as widely as they are spread"),
    ("coupling", r"coupling", "the iterates draw near to the linearised recursion's"),
    ("replay", r"[Rr]eplay", "each step is computed again here, from the same samples"),
    ("rounding allowance", r"rounding allowance",
     "the most error that rounding could explain, so a ratio above 1 is a wrong step"),
    ("innovation", r"[Ii]nnovation", "the noise that a step implies, found by undoing the update"),
    ("planted outlier", r"[Pp]lanted|spikes?\b",
     "a rare, huge sample that is added on purpose, to catch code that filters or clips"),
    ("row, epoch", r"\brows?\b|[Ee]poch", "one sample of the dataset, and one pass over them all"),
    ("effective batch", r"effective batch",
     "the rows behind one optimiser step, over all ranks and micro-batches"),
    ("micro-batch", r"micro-batch|accumulation",
     "a part of a batch with its own backward pass; the parts' gradients accumulate into a step"),
    ("rank", r"ranks agree|(all|the|\d) ranks\b|\brank \d|(each|every|one) rank\b",
     "one process of a distributed training run"),
    ("tensor", r"[Tt]ensor", "one array of the model's parameters"),
    ("ECDF, cdf", r"ECDF|\bcdf\b",
     "the share of the sample at or below a value, and the law's probability of the same"),
    ("Q–Q plot", r"Q–Q", "the sample's quantiles against the law's, which agree on the diagonal"),
    ("bootstrap", r"bootstrap", "repeating the analysis on samples drawn from the fitted law"),
    ("p-value", r"p-value",
     "the chance of a result this far out if the prediction is right; a check fails only far below "
     "the usual 0.05"),
    ("retested", r"[Rr]etest",
     "a suspicious result was tested again on a fresh, larger sample, and the last is shown"),
    ("–", r"^–$", "in a table, the check or estimate has no such number"),
)]
# fmt: on
_PATTERNS = [(term, re.compile(term.pattern, re.MULTILINE)) for term in TERMS]


def terms_in(texts: Iterable[str], known: set[Term]) -> list[Term]:
    """The terms that these texts use and that are not yet `known`, to which they are added."""
    text = "\n".join(texts)
    found = [term for term, pattern in _PATTERNS if term not in known and pattern.search(text)]
    known.update(found)
    return found


def opening_words(results: Results) -> list[str]:
    """What the head of the page says, in its own words or the results'."""
    texts = [results.kind, results.tested, results.conclusion, *results.diagnosis]
    texts += ["scenario", "check"] * bool(results.checks) + ["false-alarm"] * bool(results.level)
    return texts + ["not exercised", *results.not_exercised] * bool(results.not_exercised)


def wording(section: Section) -> list[str]:
    """What the page shows of a section, but for its statement."""
    texts = [section.title, *(f"{each.condition} {each.numbers}" for each in section.assumptions)]
    for check in section.checks:
        texts += [check.name, check.quantity, check.detail, check.subject.label]
        if check.observed is not None:
            texts += ["p-value", "–" * (check.predicted is None or check.pvalue is None)]
        texts += ["retested"] * (check.stages > 1)
    for each in section.estimates:
        texts += [each.name, each.note]
    for plot in section.figures:
        texts += [plot.title, plot.caption, plot.x.label, plot.y.label]
        texts += [each.label for each in plot.series]
    return texts
