"""What the gate finds in real libraries: those installed, and old releases with known faults.

Usage: python benchmarks/trainer_releases.py [FOLDER]

With a FOLDER, each old release is installed there, in a venv of its own that shares this one's
other packages. It exits with 1 if a verdict is not the one expected.
"""

import contextlib
import io
import subprocess
import sys
import sysconfig
import time
import venv
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from common import header, row

import theorems

EXAMPLES = Path(__file__).parents[1] / "examples"
sys.path.insert(0, str(EXAMPLES))
SEEDS = 5

# Each old release, with what must be installed beside it, and the cases that it must fail.
OLD = {
    "accelerate": (["accelerate==0.15.0"], {"accumulation with a scheduler"}),
    "keras": (["keras==3.9.0"], {"a loss scale"}),
    "transformers": (["transformers==4.45.2", "accelerate==1.0.1"], {"uneven rows", "two epochs"}),
}
FAILS_TODAY = {
    "accelerate": {"uneven rows"},
    "keras": {"accumulation with a schedule", "two epochs"},
    "lightning": {"two epochs"},
}


def accelerate_cases():
    train = import_module("trainer_accelerate").train
    recipe = EXAMPLES / "trainer_accelerate.toml"
    yield "accumulation with a scheduler", train, {"recipe": recipe}
    yield (
        "uneven rows",
        train,
        {"recipe": {"update": {"momentum": 0.9}, "learning_rate": 0.1}, "uneven_rows": True},
    )


def keras_cases():
    example = import_module("trainer_keras")
    optimizers = example.keras.optimizers
    yield "the example", example.train, {"recipe": example.recipe, "epochs": 2}

    def scaled(job):
        inner = optimizers.SGD(0.01, loss_scale_factor=32)
        example.fit(job, optimizers.LossScaleOptimizer(inner))

    def accumulated(job, rate=0.01):
        example.fit(job, optimizers.SGD(rate, gradient_accumulation_steps=2), micro_batches=2)

    def scheduled(job):
        accumulated(job, optimizers.schedules.ExponentialDecay(0.01, 1, 0.95))

    yield "a loss scale", scaled, {"recipe": {"learning_rate": 0.01}}
    yield "accumulation at a constant rate", accumulated, {"recipe": {"learning_rate": 0.01}}
    yield "two epochs", accumulated, {"recipe": {"learning_rate": 0.01}, "epochs": 2}
    recipe = {"learning_rate": lambda i: 0.01 * 0.95 ** (i - 1), "steps": 40}
    yield "accumulation with a schedule", scheduled, {"recipe": recipe}


def example_cases(name):
    example = import_module(f"trainer_{name}")
    yield "the example", example.train, {"recipe": example.recipe}
    yield "two epochs", example.train, {"recipe": example.recipe, "epochs": 2}
    if name == "huggingface":
        yield "uneven rows", example.train, {"recipe": example.recipe, "uneven_rows": True}


CASES = {
    "accelerate": accelerate_cases,
    "keras": keras_cases,
    "lightning": lambda: example_cases("lightning"),
    "transformers": lambda: example_cases("huggingface"),
}


def surprises(library):
    """Prints a row for each case, and counts the verdicts that were not expected."""
    release, count = version(library), 0
    requirements, faults = OLD.get(library, ([], set()))
    failing = FAILS_TODAY.get(library, set())
    failing = failing | (faults if f"{library}=={release}" in requirements else set())
    for name, train, options in CASES[library]():
        results, times = [], []
        for _ in range(SEEDS):
            start = time.process_time()
            with contextlib.redirect_stdout(io.StringIO()):
                results.append(theorems.gate_trainer(train, **options))
            times.append(time.process_time() - start)
        passed = sum(each.passed for each in results)
        said = " / ".join(dict.fromkeys("; ".join(each.diagnosis) for each in results))
        row(f"{library} {release}", name, passed, min(times), said)
        count += passed != (0 if name in failing else SEEDS)
    return count


def python_with(requirements, folder):
    builder = venv.EnvBuilder()
    builder.create(folder)
    context = builder.ensure_directories(folder)
    packages = sysconfig.get_path("purelib", "venv", {"base": str(folder)})
    shared = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
    Path(packages, "shared.pth").write_text(shared, "utf-8")
    install = [context.env_exe, "-m", "pip", "install", "--quiet", *requirements]
    subprocess.run(install, check=True)
    return context.env_exe


if __name__ == "__main__":
    if sys.argv[1:2] == ["--only"]:
        raise SystemExit(surprises(sys.argv[2]) > 0)
    header("release", "case", f"passed of {SEEDS}", "CPU seconds", "diagnosis")
    runs = [(sys.executable, library) for library in CASES]
    for folder in sys.argv[1:]:
        runs += [(python_with(OLD[each][0], Path(folder, each)), each) for each in OLD]
    statuses = [
        subprocess.run([python, __file__, "--only", each]).returncode for python, each in runs
    ]
    raise SystemExit(any(statuses))
