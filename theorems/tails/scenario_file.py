"""Writes measured noise as a scenario file, with placeholders for what gradients cannot show."""

import io
from itertools import count
from pathlib import Path

import numpy as np

from theorems.arrays import Floats
from theorems.errors import InputError
from theorems.files import write_atomically
from theorems.tails.measured_noise import MeasuredNoise

TO_SUPPLY = "the hessian, the start, the learning rate, the batch sizes and the number of steps"
_SCALES = 1e-30, 1e30  # that a scenario takes


def write_scenario(noise: MeasuredNoise | None, conclusion: str, folder: Path) -> Path | None:
    """An earlier scenario that differs is kept under another name, since users edit these files."""
    path, files = folder / "scenario.toml", dict[Path, bytes]()
    if noise:
        files[path] = _text(noise, conclusion).encode()
    if noise and noise.basis is not None:
        np.save(content := io.BytesIO(), noise.basis)
        files[folder / "basis.npy"] = content.getvalue()
    try:
        _set_aside([path, folder / "basis.npy"], files)
        for name, data in files.items():
            write_atomically(name, data)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    return path if noise else None


def _set_aside(paths: list[Path], new: dict[Path, bytes]) -> None:
    old = [path for path in paths if path.exists()]
    if any(path.read_bytes() != new.get(path) for path in old):
        names = (
            {path: path.with_stem(f"{path.stem}-earlier-{k}") for path in paths} for k in count(1)
        )
        free = next(each for each in names if not any(map(Path.exists, each.values())))
        for path in old:
            path.rename(free[path])


def _text(noise: MeasuredNoise, conclusion: str) -> str:
    scale, dimension = np.clip(np.abs(noise.mixing).max(), *_SCALES), len(noise.mixing)
    law = "# Only the covariance was matched: scale times mixing is its square root."
    if noise.alpha < 2:
        law = (
            "# The tail was matched, and the body of the law was not: each column of mixing\n"
            f"# points along some of the largest gradients.\nalpha = {noise.alpha}\nskew = 1.0"
        )
    basis = ""
    if noise.basis is not None:
        basis = (
            f"\n# These {dimension} coordinates are the columns B of basis.npy. For a Hessian H of "
            f"all\n# {len(noise.basis)} parameters, use B.T @ H @ B."
        )
    return f"""\
# Only [noise] was measured. The conclusion about it was: {conclusion}.
# Whatever is marked SUPPLY is a placeholder, to be replaced with your own.{basis}
format = 1
description = "Measured gradient noise."
steps = 1000  # SUPPLY
start = {[0] * dimension}  # SUPPLY: the start, less the minimizer

[learning_rate]  # SUPPLY: initial * i ** -decay
initial = 0.5
decay = 0.6

[batch]  # SUPPLY: ceil(initial * i ** growth), counted in rows of your matrix
initial = 1
growth = 0.0

[problem]
kind = "quadratic"
# SUPPLY: the Hessian at the minimizer, which must be positive definite
hessian = {_matrix(np.eye(dimension))}

[noise]
kind = "{noise.kind}"
{law}
scale = {scale:.5e}
mixing = {_matrix(noise.mixing / scale)}
"""


def _matrix(rows: Floats) -> str:
    lines = (", ".join(f"{entry:.4g}" for entry in row) for row in rows.tolist())
    return "[\n" + "".join(f"  [{line}],\n" for line in lines) + "]"
