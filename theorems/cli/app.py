"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from theorems.cli import gate, predict, report, sweep, tail, validate
from theorems.cli.status import BAD_INPUT, MEANINGS, explain
from theorems.cli.streams import forgiving_streams
from theorems.errors import InputError

app = typer.Typer(
    help=f"Validate mini-batch SGD under infinite-variance noise.\n\n{MEANINGS}",
    add_completion=False,
    no_args_is_help=True,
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
app.command()(sweep.sweep)
app.command()(gate.gate)
app.command()(tail.tail)
app.command()(report.report)


def _run() -> int:
    """Typer's own handling would give status 1 to a closed pipe, an abort and a crash."""
    command = typer.main.get_command(app)
    try:
        status = command.main(prog_name="sgd-theorems", standalone_mode=False)
    except BaseException as error:
        if hasattr(error, "format_message") and hasattr(error, "show"):  # a mistake of usage
            error.show()
            return BAD_INPUT
        return explain(error)
    return int(status or 0)


def main() -> None:
    # Imports make objects that nearly all survive. Searching them for garbage, as they arrive
    # and again at exit, would take a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with forgiving_streams() as faults:
        status = _run()
    if faults and status != 1:
        status = explain(InputError(f"cannot write the output: {faults[0].strerror}"))
    sys.exit(status)
