"""Runs a program in any language as an implementation: files in, files out, with a time limit."""

import json
import math
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.gating.capabilities import Capabilities
from theorems.gating.processes import started, unwinding_on_signals, words_of
from theorems.gating.protocol import BrokenImplementation, Run

_LOG_TAIL = 2000  # bytes of the program's output that a failure shows


@dataclass(frozen=True)
class Command:
    """`line` is split into words and run without a shell, with the manifest's path appended."""

    line: str
    timeout: float = 60.0
    capabilities: Capabilities = field(default_factory=Capabilities)  # if the gate is given none

    def __post_init__(self) -> None:
        if not words_of(self.line):
            raise InputError("the command is empty")
        if not 0 < self.timeout < math.inf:
            raise InputError(f"the time limit must be positive, not {self.timeout}")

    @property
    def __name__(self) -> str:
        return self.line

    def __call__(self, run: Run) -> Iterator[Any]:
        with unwinding_on_signals(), tempfile.TemporaryDirectory(prefix="sgd-theorems-") as name:
            folder = Path(name)
            files = {key: folder / f"{key}.f64" for key in ("samples", "iterates", "averages")}
            manifest = _manifest(run, files)
            with files["samples"].open("wb") as samples:
                for size in manifest["batch_sizes"]:
                    run.draw(size).astype("<f8").tofile(samples)
            (folder / "manifest.json").write_text(json.dumps(manifest, ensure_ascii=False), "utf-8")
            self._execute(folder)
            shape = (len(run.capabilities.shown_steps(run.steps)), *run.start.shape)
            required, *optional = run.capabilities.outputs
            wanted = [required, *(key for key in optional if files[key].exists())]
            outputs = [_read(files[key], shape) for key in wanted]
        yield from zip(*outputs, strict=True) if len(outputs) == 2 else outputs[0]

    def _execute(self, folder: Path) -> None:
        with (folder / "log").open("w+b") as log:
            with started([*words_of(self.line), str(folder / "manifest.json")], log) as process:
                try:
                    status = process.wait(self.timeout)
                    fault = f"exited with status {status}" if status else ""
                    if status < 0:
                        fault = f"crashed: {signal.strsignal(-status)}"
                except subprocess.TimeoutExpired:
                    fault = f"did not finish within the time limit of {self.timeout:g} s"
            if fault:
                log.seek(max(0, log.seek(0, os.SEEK_END) - _LOG_TAIL))
                said = log.read().decode(errors="replace").strip()
                raise BrokenImplementation(f"the command {fault}" + (f"\n{said}" if said else ""))


def _manifest(run: Run, files: dict[str, Path]) -> dict[str, Any]:
    scenario, steps = run.scenario, range(1, run.steps + 1)
    problem = scenario.problem.model_dump()
    return {
        "format": 1,
        "steps": run.steps,
        "replicates": run.replicates,
        "dimension": scenario.dimension,
        "sample_width": scenario.problem.sample_width,
        "problem": problem.pop("kind"),
        **problem,
        "minimizer": scenario.problem.optimum.tolist(),
        "start": scenario.initial_point.tolist(),
        "learning_rates": [run.learning_rate(step) for step in steps],
        "batch_sizes": [run.batch_size(step) for step in steps],
        **{key: str(path) for key, path in files.items()},
        # Last, since a program that searches the text for "start" must find θ_0 first.
        "update": scenario.update.model_dump(mode="json"),
        "average": scenario.average.model_dump(mode="json"),
    }


def _read(path: Path, shape: tuple[int, ...]) -> Floats:
    if not path.is_file():
        raise BrokenImplementation(f"the command did not write the file for {path.stem!r}")
    if (size := path.stat().st_size) != 8 * math.prod(shape):
        raise BrokenImplementation(
            f"the command wrote {size:,} bytes of {path.stem}, but float64 values of shape "
            f"(steps, replicates, d) = {shape} take {8 * math.prod(shape):,}"
        )
    return np.fromfile(path, "<f8").reshape(shape)
