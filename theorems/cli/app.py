"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import sys
from typing import Annotated

import typer

from theorems.cli import gate, predict, report, tail, validate
from theorems.errors import InputError, NotApplicable

app = typer.Typer(
    help="Validate mini-batch SGD under infinite-variance noise.\n\n"
    "Exit status: 0 passed, 1 a check failed, 2 bad input, 3 nothing could be judged.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_versions(wanted: bool) -> None:
    if wanted:
        from theorems.provenance import versions

        typer.echo(", ".join(f"{name} {version}" for name, version in versions().items()))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_versions, help="Print the versions.")
    ] = False,
) -> None:
    pass


app.command()(validate.validate)
app.command()(predict.predict)
app.command()(gate.gate)
app.command()(tail.tail)
app.command()(report.report)


def main() -> None:
    try:
        app(prog_name="sgd-theorems")
    except (InputError, NotApplicable, OSError) as error:
        from theorems.results import printable

        typer.echo(f"error: {printable(str(error))}", err=True)
        sys.exit(2)
