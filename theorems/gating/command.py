"""Runs a program in any language as an implementation: files in, files out, with a time limit."""

import contextlib
import json
import math
import os
import shlex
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
from theorems.gating.protocol import BrokenImplementation, Run


@dataclass(frozen=True)
class Command:
    """`line` is split into words and run without a shell, with the manifest's path appended."""

    line: str
    timeout: float = 60.0
    capabilities: Capabilities = field(default_factory=Capabilities)

    def __post_init__(self) -> None:
        try:
            words = shlex.split(self.line)
        except ValueError as error:
            raise InputError(f"cannot read the command: {error}") from None
        if not words:
            raise InputError("the command is empty")
        if not 0 < self.timeout < math.inf:
            raise InputError(f"the time limit must be positive, not {self.timeout}")

    def __call__(self, run: Run) -> Iterator[Any]:
        with tempfile.TemporaryDirectory(prefix="sgd-theorems-") as name:
            folder = Path(name)
            files = {key: folder / f"{key}.f64" for key in ("samples", "iterates", "averages")}
            manifest: dict[str, Any] = _manifest(run) | {
                key: str(path) for key, path in files.items()
            }
            with files["samples"].open("wb") as samples:
                for size in manifest["batch_sizes"]:
                    run.draw(size).astype("<f8").tofile(samples)
            (folder / "manifest.json").write_text(json.dumps(manifest, ensure_ascii=False), "utf-8")
            self._execute(folder)
            shape = (1 if self.capabilities.last_step_only else run.steps, *run.start.shape)
            wanted = ["averages"] if self.capabilities.average_only else ["iterates"]
            if not self.capabilities.average_only and files["averages"].exists():
                wanted.append("averages")
            outputs = [_read(files[key], shape) for key in wanted]
        yield from zip(*outputs, strict=True) if len(outputs) == 2 else outputs[0]

    def _execute(self, folder: Path) -> None:
        with (folder / "log").open("w+b") as log:
            try:
                process = subprocess.Popen(
                    [*shlex.split(self.line), str(folder / "manifest.json")],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            except OSError as error:
                raise InputError(f"cannot run the command: {error}") from None
            try:
                status = process.wait(self.timeout)
                fault = f"exited with status {status}" if status else ""
                if status < 0:
                    fault = f"crashed: {signal.strsignal(-status)}"
            except subprocess.TimeoutExpired:
                fault = f"did not finish within the time limit of {self.timeout:g} s"
            finally:
                _stop(process)
            if fault:
                log.seek(max(0, log.seek(0, os.SEEK_END) - 2000))
                said = log.read().decode(errors="replace").strip()
                raise BrokenImplementation(f"the command {fault}" + (f"\n{said}" if said else ""))


def _stop(process: subprocess.Popen[bytes]) -> None:
    """End the command and whatever it started."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
    process.wait()


def _manifest(run: Run) -> dict[str, Any]:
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
