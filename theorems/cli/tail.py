"""The `tail` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from theorems.cli.options import Json, Out, Pdf, command_line
from theorems.errors import InputError


def tail(
    file: Annotated[Path, typer.Argument(help="CSV, TSV, plain columns or .npy.")],
    column: Annotated[str | None, typer.Option(help="Its name, or its number from 1.")] = None,
    k: Annotated[
        int | None, typer.Option("--k", help="Largest values for Hill. Default: from the data.")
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
    from theorems.tails.reading import read_column

    output, data = Output(out, pdf, csv=False), read_column(file, column, decimal)
    skipped = ", ".join(f"{count:,} {cause}" for cause, count in data.skipped.items())
    try:
        analysis = analyse_tail(data.values, k, seed)
    except InputError as error:
        raise InputError(
            f"{file}: {error}" + (f" (skipped: {skipped})" if skipped else "")
        ) from None
    text = json.dumps(
        {"column": data.name, "skipped": data.skipped, **analysis.as_dict()}, indent=2
    )
    if as_json and not out:
        typer.echo(text)
        return
    options: dict[str, object] = {"column": column, "k": k, "decimal": decimal, "seed": seed}
    repeat = command_line(["tail", str(file)], options)
    results = analysis.results(
        f"{file.name}, {data.name}", repeat, skipped and f"skipped: {skipped}"
    )
    output.show(results, text if as_json else str(results))
