"""Options, the shared seed, one test for each scenario and check, and the report."""

from functools import cache
from pathlib import Path

import pytest

import theorems
from theorems.checks.trial import Simulator
from theorems.gating.loading import load_implementation
from theorems.model.loading import PROFILES
from theorems.report.output import require_writable
from theorems.report.text import append_step_summary
from theorems.results import Results, Verdict
from theorems.seeds import resolve_seed
from theorems.sgd.workers import Threads, Workers
from theorems.suite.user_code import as_declared
from theorems.suite.user_sampler import UserSampler
from theorems.suite.validation import combined, profile_scenarios, repeat_command

# Half of the false-alarm budget of 1e-6. The other tests that correct code could fail, of which
# there are under fifty, each get `spare_level`.
THEOREM_LEVEL = 5e-7
SEED = pytest.StashKey[int]()
OUTCOMES = pytest.StashKey[dict[str, str]]()
_implementation = cache(load_implementation)


def pytest_addoption(parser):
    group = parser.getgroup("validation")
    group.addoption("--seed", type=int, help="repeat an earlier run (default: a fresh seed)")
    group.addoption("--profile", choices=PROFILES, default="quick", help="which scenarios to run")
    group.addoption("--sgd", metavar="FILE.py:FUNCTION", help="run the theorems on your own SGD")
    group.addoption("--no-replay", action="store_true", help="for SGD that orders samples itself")
    group.addoption("--report", metavar="DIR", type=Path, help="write the report here")


def pytest_configure(config):
    config.stash[OUTCOMES] = {}
    if hasattr(config, "workerinput"):
        # Run from above this folder, the controller never loads this file; the run's id is shared.
        shared = int(config.workerinput["testrunuid"][:8], 16)
        config.stash[SEED] = config.workerinput.get("validation_seed", shared)
        return
    try:
        config.stash[SEED] = resolve_seed(config.getoption("seed", None))
        if target := config.getoption("sgd", None):
            UserSampler(_implementation(target), None, True)
        if folder := config.getoption("report", None):
            require_writable(folder)
    except theorems.InputError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    node.workerinput["validation_seed"] = node.config.stash[SEED]


def _scenarios(config):
    return profile_scenarios(config.getoption("profile"), bool(config.getoption("sgd")))


def _grouped(scenario, values, name):
    """One worker simulates each scenario."""
    marks = pytest.mark.xdist_group(scenario.name)
    return pytest.param(values, id=f"{scenario.name}{name}".replace(" ", "_"), marks=marks)


def pytest_generate_tests(metafunc):
    config = metafunc.config
    if "scenario_run" in metafunc.fixturenames:
        cases = [_grouped(each, each.name, "") for each in _scenarios(config)]
        metafunc.parametrize("scenario_run", cases, indirect=True)
    if "check" not in metafunc.fixturenames:
        return
    theorem, scenarios = metafunc.module.THEOREM, _scenarios(config)
    sampler = Simulator(Workers(Threads(1)))
    if target := config.getoption("sgd"):
        sampler = UserSampler(_implementation(target), sampler, not config.getoption("no_replay"))
        scenarios = [as_declared(each, sampler) for each in scenarios]
    cases = [
        _grouped(scenario, (scenario.name, theorem.name, probe.name), f"-{probe.name}")
        for scenario in scenarios
        for probe in theorem.plan(scenario, sampler)
    ]
    metafunc.parametrize("check", cases, indirect=True)


def pytest_collection_modifyitems(config, items):
    """With --sgd, only the tests that run the user's code say anything about it."""
    if config.getoption("sgd", None):
        theirs = [
            item for item in items if {"check", "scenario_run", "sgd"} & set(item.fixturenames)
        ]
        config.hook.pytest_deselected(items=[item for item in items if item not in theirs])
        items[:] = theirs


@cache
def _outcome(config, name):
    results = theorems.validate(
        name,
        config.stash[SEED],
        level=THEOREM_LEVEL / len(_scenarios(config)),
        workers=1 if hasattr(config, "workerinput") else None,
        sgd=config.getoption("sgd"),
        replay=not config.getoption("no_replay"),
    )
    config.stash[OUTCOMES][name] = results.model_dump_json()
    return results


class Judged:
    def __init__(self, check, command):
        self.check, self.command = check, command

    def assert_passed(self):
        """Inconclusive counts as a failure here: built-in scenarios are sized to be conclusive."""
        if self.check.verdict is Verdict.NOT_APPLICABLE:
            pytest.skip(f"not applicable: {self.check.detail}")
        if self.check.verdict is not Verdict.PASSED:
            message = f"{self.check.name} {self.check.verdict}: {self.check}"
            pytest.fail(f"{message}\nRepeat with: {self.command}", pytrace=False)


@pytest.fixture
def check(request):
    scenario, theorem, name = request.param
    outcome = _outcome(request.config, scenario).scenarios[0]
    checks = {(part.name, each.name): each for part in outcome.sections for each in part.checks}
    return Judged(checks.get(("protocol", "protocol")) or checks[theorem, name], outcome.command)


@pytest.fixture
def scenario_run(request):
    """The whole results of one scenario."""
    return _outcome(request.config, request.param)


@pytest.fixture(scope="session")
def replay(request):
    return not request.config.getoption("no_replay")


@pytest.fixture(scope="session")
def seed(request):
    return request.config.stash[SEED]


@pytest.fixture(scope="session")
def spare_level():
    return 1e-8


@pytest.fixture
def sgd(request):
    """The implementation under test: the user's, or else this package's own recursion."""
    from theorems.gating.reference import reference_sgd

    target = request.config.getoption("sgd")
    return _implementation(target) if target else reference_sgd


def pytest_sessionfinish(session):
    config = session.config
    if hasattr(config, "workeroutput"):
        config.workeroutput["validation_outcomes"] = config.stash[OUTCOMES]
    elif config.stash[OUTCOMES]:
        results = _results(config)
        append_step_summary(results)
        if folder := config.getoption("report"):
            theorems.write_report(results, folder)


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    node.config.stash[OUTCOMES].update(
        getattr(node, "workeroutput", {}).get("validation_outcomes", {})
    )


def _results(config):
    seed, outcomes, sgd = config.stash[SEED], config.stash[OUTCOMES], config.getoption("sgd")
    names = [scenario.name for scenario in _scenarios(config)]
    ran = [name for name in names if name in outcomes]
    level = THEOREM_LEVEL if ran == names else THEOREM_LEVEL * len(ran) / len(names)
    options = config.getoption("profile"), sgd, not config.getoption("no_replay")
    command = repeat_command([] if ran == names else ran, seed, level, *options)
    return combined([Results.model_validate_json(outcomes[name]) for name in ran], level, command)


def pytest_terminal_summary(terminalreporter, config):
    terminalreporter.write_line(f"Repeat the validation tests with --seed {config.stash[SEED]}")
    if config.stash[OUTCOMES] and (folder := config.getoption("report")):
        terminalreporter.write_line(f"Report: {folder / 'report.html'}")
