"""The `sgd_gate` fixture. Every pytest run on the machine loads this, so its imports are light."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from theorems.results import Results


@pytest.fixture
def sgd_gate() -> Callable[..., "Results"]:
    """Gate an SGD implementation, and fail the test with the diagnosis unless it passes.

    Takes the arguments of `theorems.gate`, and returns its results.
    """
    from theorems.gating.gate import gate
    from theorems.report.text import append_step_summary

    def require_pass(implementation: Any, **options: Any) -> "Results":
        __tracebackhide__ = True
        results = gate(implementation, **options)
        append_step_summary(results)
        if not results.passed:
            pytest.fail(str(results), pytrace=False)
        return results

    return require_pass
