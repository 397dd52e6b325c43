"""Sequential retesting (Gandy and Scott, arXiv:2001.06465).

A suspicious p-value is tested again on fresh, larger samples against a looser threshold. Correct
code then fails with probability at most `level`, yet modest evidence is never thrown away.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Real

from theorems.errors import InputError

STAGES = 7
RETEST_SIZE = 4


@dataclass(frozen=True)
class Stage:
    """Fail at or below `fail_at`; pass above `pass_above`; otherwise go on."""

    number: int
    size_factor: int
    fail_at: float
    pass_above: float


def require_level(level: float) -> None:
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"level must lie strictly between 0 and 1, not {level!r}")


def stages(level: float) -> Iterator[Stage]:
    require_level(level)
    threshold = level / STAGES
    retest_share = threshold ** (1 / STAGES)
    for number in range(1, STAGES + 1):
        pass_above = threshold if number == STAGES else retest_share + threshold
        yield Stage(number, 1 if number == 1 else RETEST_SIZE, threshold, pass_above)
        threshold /= retest_share
