"""The `tail` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from theorems.cli.options import Json, Out, Pdf, command_line
from theorems.errors import InputError


def tail(
    file: Annotated[
        Path, typer.Argument(help="CSV, TSV, plain columns, .json, .jsonl, .parquet or .npy.")
    ],
    column: Annotated[str | None, typer.Option(help="Its name, or its number from 1.")] = None,
    counts: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Says how often each value occurred; or 'none'."),
    ] = None,
    gradients: Annotated[
        bool,
        typer.Option(
            "--gradients", help="Each row is one sample's gradient. Default for a .npy matrix."
        ),
    ] = False,
    k: Annotated[
        int | None, typer.Option("--k", help="Also give Hill's estimate from the k largest values.")
    ] = None,
    decimal: Annotated[
        str | None, typer.Option(help="The decimal mark, if the file leaves it open.")
    ] = None,
    seed: Annotated[int, typer.Option(help="For the bootstrap.")] = 0,
    as_json: Json = False,
    out: Out = None,
    pdf: Pdf = False,
) -> None:
    """Is my noise heavy-tailed, is it stable, and do the theorems apply?"""
    from theorems.cli.terminal import Output
    from theorems.tails.analysis import analyse_tail
    from theorems.tails.gradients import GradientAnalysis
    from theorems.tails.reading import read_data

    output, data = Output(out, pdf, csv=False), read_data(file, column, decimal, counts, gradients)
    skipped = ", ".join(f"{count:,} {cause}" for cause, count in data.skipped.items())
    try:
        analysis = analyse_tail(data.values, k, seed)
    except InputError as error:
        raise InputError(
            f"{file}: {error}" + (f" (skipped: {skipped})" if skipped else "")
        ) from None
    analysis = analysis.with_infinite(data.skipped.get("infinite", 0))
    if out and isinstance(analysis, GradientAnalysis):
        analysis = analysis.with_scenario_file(out)
    text = json.dumps(
        {"column": data.name, "skipped": data.skipped, **analysis.as_dict()}, indent=2
    )
    if as_json and not out:
        typer.echo(text)
        return
    options: dict[str, object] = {"column": column, "counts": counts, "k": k, "decimal": decimal}
    words = ["tail", str(file), *["--gradients"] * gradients]
    results = analysis.results(
        f"{file.name}, {data.name}",
        command_line(words, options | {"seed": seed}),
        skipped and f"skipped: {skipped}",
        plots=out is not None,
    )
    output.show(results, text if as_json else str(results))
