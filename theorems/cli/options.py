"""The options that several commands share."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

Seed = Annotated[int | None, typer.Option(help="Repeats an earlier run. Default: a fresh one.")]
Level = Annotated[float, typer.Option(help="The most probability of failing correct code.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write results.json, report.html and summary.md here."),
]
Pdf = Annotated[bool, typer.Option("--pdf", help="Also write each figure as a PDF.")]
Csv = Annotated[bool, typer.Option("--csv", help="Also write the checks as CSV.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="List every check.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def command_line(words: list[str], options: dict[str, object]) -> str:
    flags = [
        word
        for key, value in options.items()
        if value is not None
        for word in (f"--{key}", str(value))
    ]
    return shlex.join(["sgd-theorems", *words, *flags])
