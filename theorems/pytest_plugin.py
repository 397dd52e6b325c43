"""The `sgd_gate` fixture. Every pytest run on the machine loads this, so its imports are light."""

import logging
import os
from typing import TYPE_CHECKING, Any

import pytest

import theorems

if TYPE_CHECKING:
    from theorems.results import Results


def pytest_configure(config: pytest.Config) -> None:
    """Let the notice of a long run past pytest's capture, which would hold it until the end."""
    terminal = open(os.dup(2), "w", errors="replace")  # noqa: SIM115
    handler, logger = logging.StreamHandler(terminal), logging.getLogger("theorems.pace")
    handler.setFormatter(logging.Formatter("\n%(message)s"))
    logger.addHandler(handler)
    config.add_cleanup(terminal.close)
    config.add_cleanup(lambda: logger.removeHandler(handler))


class Gate:
    """Fails the test with the diagnosis unless the code passes, and returns the results."""

    def __call__(self, implementation: Any, *rng: Any, **options: Any) -> "Results":
        """Takes the arguments of `theorems.gate`."""
        __tracebackhide__ = True
        return _require_pass(theorems.gate(implementation, *rng, **options))

    def trainer(self, train: Any, *rng: Any, **options: Any) -> "Results":
        """Takes the arguments of `theorems.gate_trainer`."""
        __tracebackhide__ = True
        return _require_pass(theorems.gate_trainer(train, *rng, **options))


def _require_pass(results: "Results") -> "Results":
    __tracebackhide__ = True
    from theorems.report.text import append_step_summary

    append_step_summary(results)
    if not results.passed:
        pytest.fail(str(results), pytrace=False)
    return results


@pytest.fixture
def sgd_gate() -> Gate:
    """Gate an optimiser with `sgd_gate(...)`, or a trainer with `sgd_gate.trainer(...)`."""
    return Gate()
