"""Tests of whether the order of the values matters. They use ranks, so heavy tails do no harm."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy import fft, special

from theorems.arrays import Floats, Integers

FALSE_ALARMS = 0.01  # for independent values, shared equally by the six tests
_EACH = FALSE_ALARMS / 6
_SHORTEST_WINDOW = 8
_NEIGHBOURS, _PERIODS_TRIED = 8, 4


class Pattern(StrEnum):
    LEVEL_TREND = "trend in level"
    SCALE_TREND = "trend in scale"
    DEPENDENCE = "serial dependence"
    SCALE_DEPENDENCE = "serial dependence in size"
    BURST = "burst of large values"
    PERIOD = "period in the large values"


TRENDS = frozenset({Pattern.LEVEL_TREND, Pattern.SCALE_TREND})
DEPENDENCES = frozenset({Pattern.DEPENDENCE, Pattern.SCALE_DEPENDENCE})


@dataclass(frozen=True)
class Departure:
    """Null hypothesis: every order of the values is as likely. `pvalue` allows for the search."""

    pattern: Pattern
    detail: str
    pvalue: float

    def __str__(self) -> str:
        return f"a {self.pattern} ({self.detail})".replace("a serial", "serial")


def departures(x: Floats) -> list[Departure]:
    """The ways in which x does not look like independent draws of one law."""
    level, size = rank_scores(x), rank_scores(np.abs(x - np.median(x)))
    found = [
        _trend(level, Pattern.LEVEL_TREND, ("lower", "higher")),
        _trend(size, Pattern.SCALE_TREND, ("nearer the median", "further from the median")),
        _dependence(level, Pattern.DEPENDENCE),
        _dependence(size, Pattern.SCALE_DEPENDENCE),
        _burst(size),
        _period(size),
    ]
    return [each for each in found if each.pvalue < _EACH]


def rank_scores(x: Floats) -> Floats:
    """Ranks with mean 0 and variance 1. Ties are broken at random, the same way each time."""
    # The key keeps this stream apart from any that a user's seed could have drawn x from.
    rng = np.random.default_rng(np.random.SeedSequence(0, spawn_key=(x.size, 1)))
    shuffle, scores = rng.permutation(x.size), np.empty(x.size)
    scores[shuffle[np.argsort(x[shuffle])]] = np.arange(x.size) - (x.size - 1) / 2
    return scores / math.sqrt((x.size**2 - 1) / 12)


def autocorrelations(scores: Floats) -> Floats:
    """At lags 1 to n/2, so that a data set that comes round each epoch is seen."""
    n = scores.size
    length = fft.next_fast_len(n + n // 2, real=True)
    products = fft.irfft(np.abs(fft.rfft(scores, length)) ** 2, length)
    return np.asarray(products[1 : n // 2 + 1] / n)


def autocorrelation_limits(n: int, lags: Floats) -> Floats:
    """What the autocorrelations of n independent values stay within."""
    errors = np.sqrt(n - lags) / n
    return np.asarray(-special.ndtri(_EACH * _lag_shares(n, lags) / 2) * errors)


def _lag_shares(n: int, lags: Floats) -> Floats:
    """Each lag's share of the false alarms: short lags, where dependence is usual, get most."""
    return np.asarray(1 / (lags * (1 + math.log(n // 2))))


def _dependence(scores: Floats, pattern: Pattern) -> Departure:
    n, found = scores.size, autocorrelations(scores)
    lags = np.arange(1.0, found.size + 1)
    logs = special.log_ndtr(-np.abs(found) * n / np.sqrt(n - lags))
    logs += np.log(2 / _lag_shares(n, lags))
    worst = int(logs.argmin())
    detail = f"rank autocorrelation {found[worst]:.2f} at lag {worst + 1:,}"
    return Departure(pattern, detail, math.exp(min(logs[worst], 0)))


def _trend(scores: Floats, pattern: Pattern, words: tuple[str, str]) -> Departure:
    """Wilcoxon's test of each window against the rest, for windows of n/2, n/4, … values."""
    n, sums = scores.size, np.append(0, np.cumsum(scores))
    widths = [n >> halvings for halvings in range(1, (n // _SHORTEST_WINDOW).bit_length())]
    candidates = []
    for width in widths:
        starts = np.linspace(0, n - width, 2 * (n // width) - 1).round().astype(int)
        z = (sums[starts + width] - sums[starts]) / math.sqrt(width * (n - width) / (n - 1))
        worst = int(np.abs(z).argmax())
        log = special.log_ndtr(-abs(z[worst])) + math.log(2 * z.size * len(widths))
        rows = f"values {starts[worst] + 1:,} to {starts[worst] + width:,}"
        candidates.append((log, f"{rows} lie {words[int(z[worst] > 0)]} than the rest"))
    log, detail = min(candidates, key=lambda each: each[0])
    return Departure(pattern, detail, math.exp(min(log, 0)))


def _most_extreme(scores: Floats) -> tuple[Integers, list[int]]:
    """Their places from 1, the most extreme first, and how many of them to try."""
    counts = [4**power for power in range(6) if 4**power <= scores.size // 10]
    top = np.argpartition(-scores, counts[-1])[: counts[-1]]
    return top[np.argsort(-scores[top])] + 1, counts


def _period(scores: Floats) -> Departure:
    """Do the very largest values come at a fixed step of a cycle, such as an epoch's last batch?"""
    n, (top, counts) = scores.size, _most_extreme(scores)
    candidates = [(1.0, "")]
    for count in counts[1:]:
        places = np.sort(top[:count])
        gaps = np.concatenate([places[lag:] - places[:-lag] for lag in range(1, _NEIGHBOURS + 1)])
        periods, repeats = np.unique(gaps[gaps > 1], return_counts=True)
        for period in periods[np.argsort(-repeats, kind="stable")[:_PERIODS_TRIED]].tolist():
            phases, hits = np.unique((places - 1) % period + 1, return_counts=True)
            chance = special.bdtrc(hits.max() - 1, count, math.ceil(n / period) / n)
            # The data chose the period, so every period and phase gets a share of the alarms.
            searched = period**2 * math.log(n) * len(counts)
            detail = (
                f"{hits.max()} of the {count} most extreme lie a multiple of {period:,} steps "
                f"after value {phases[hits.argmax()]:,}"
            )
            candidates.append((float(chance * searched), detail))
    pvalue, detail = min(candidates, key=lambda each: each[0])
    return Departure(Pattern.PERIOD, detail, pvalue)


def _burst(scores: Floats) -> Departure:
    """Do the very largest values crowd together, or at an end? A few would not move a rank sum."""
    n, (top, counts) = scores.size, _most_extreme(scores)
    candidates = []
    for count in counts:
        places = np.concatenate([[0], np.sort(top[:count]), [n + 1]])
        runs = [2**power for power in range(count.bit_length())]
        for gaps in runs:
            spans = places[gaps:] - places[:-gaps]
            first = int(spans.argmin())
            # That many gaps between uniform points add up to a beta variable.
            chance = special.betainc(gaps, count + 1 - gaps, min(spans[first] / n, 1))
            inside = places[max(first, 1) : min(first + gaps, count) + 1]
            detail = (
                f"{inside.size} of the {count} most extreme lie among values "
                f"{inside[0]:,} to {inside[-1]:,}"
                if inside.size > 1
                else f"value {inside[0]:,} is among the most extreme"
            )
            candidates.append((chance * spans.size * len(runs) * len(counts), detail))
    pvalue, detail = min(candidates, key=lambda each: each[0])
    return Departure(Pattern.BURST, detail, min(float(pvalue), 1))


def is_sorted_sample(x: Floats) -> bool:
    """Sorted by value or by size, and not a smooth curve such as a noiseless loss."""
    for key in (x, np.abs(x)):
        steps = np.diff(key)
        if (steps >= 0).all() or (steps <= 0).all():
            return not _is_curve(steps)
    return False


def _is_curve(steps: Floats) -> bool:
    """Neighbouring gaps in a sorted sample differ by half of their sum; a curve's hardly differ."""
    sums = np.abs(steps[1:] + steps[:-1])
    widest = np.argpartition(-sums, 40)[:40]
    widest = widest[sums[widest] > 0]
    if not widest.size or np.median(np.abs(np.diff(steps)[widest]) / sums[widest]) > 0.2:
        return False
    # A table of quantiles is smooth too, but it rises, and by far the fastest at its end.
    return not steps[-1] > 10 * abs(steps[steps.size // 2]) > 0
