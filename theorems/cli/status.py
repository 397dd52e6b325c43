"""Exit statuses other than a verdict's. Status 1 is a failed check, and nothing else."""

import sys
import traceback

import typer

from theorems.errors import InputError, NotApplicable

BAD_INPUT, CRASHED, INTERRUPTED = 2, 4, 130
_SIGNALS = 128  # a status above this names the signal that ended the run
MEANINGS = (
    "Exit status: 0 passed, 1 a check failed, 2 bad input or a file that cannot be written, "
    "3 inconclusive or nothing judged, 4 a crash, 130 interrupted."
)


def explain(error: BaseException) -> int:
    """Say on standard error what went wrong, and return the status for it."""
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    if isinstance(error, SystemExit) and isinstance(error.code, int) and error.code > _SIGNALS:
        return error.code
    if isinstance(error, InputError | NotApplicable | OSError | MemoryError):
        from theorems.results import printable

        typer.echo(f"error: {printable(str(error)) or 'out of memory'}", err=True)
        return BAD_INPUT
    if sys.stderr:
        traceback.print_exception(error)
    typer.echo("error: sgd-theorems crashed; this is not a verdict on any SGD", err=True)
    return CRASHED
