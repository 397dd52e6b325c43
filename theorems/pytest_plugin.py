"""The `sgd_gate` fixture. Every pytest run on the machine loads this, so its imports are light."""

import logging
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from theorems.results import Results


def pytest_configure(config: pytest.Config) -> None:
    """Let the notice of a long run past pytest's capture, which would hold it until the end."""
    terminal = open(os.dup(2), "w", errors="replace")  # noqa: SIM115
    handler, logger = logging.StreamHandler(terminal), logging.getLogger("theorems.sgd.pace")
    handler.setFormatter(logging.Formatter("\n%(message)s"))
    logger.addHandler(handler)
    config.add_cleanup(terminal.close)
    config.add_cleanup(lambda: logger.removeHandler(handler))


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
