"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from theorems.cli.options import Csv, Pdf


def report(
    results: Annotated[Path, typer.Argument(help="A results.json.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: the file's folder.")
    ] = None,
    pdf: Pdf = False,
    csv: Csv = False,
) -> None:
    """Redraw a report from its results, with no simulation."""
    from theorems.report.output import load_results, write_report

    loaded, folder = load_results(results), out or results.parent
    # Another run's results may lie beside a renamed file, and must not be overwritten.
    if out is None and results.name != "results.json":
        folder = results.with_name(f"{results.stem}-report")
    typer.echo(f"Report: {write_report(loaded, folder, pdf=pdf, csv=csv)}")
