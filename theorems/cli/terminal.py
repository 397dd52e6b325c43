"""Progress and results on the terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from theorems.cli.status import explain
from theorems.errors import InputError
from theorems.report.output import require_writable, save_results, write_report
from theorems.report.text import append_step_summary
from theorems.results import Results, Verdict, printable

if TYPE_CHECKING:  # `tail` must start without the simulator
    from theorems.sgd.workers import Progress


@dataclass(frozen=True)
class Output:
    folder: Path | None
    pdf: bool
    csv: bool

    def __post_init__(self) -> None:
        if self.folder:
            require_writable(self.folder)
        elif self.pdf or self.csv:
            raise InputError("--pdf and --csv need --out DIR")

    def show(self, results: Results, text: str) -> None:
        """Save the results, print `text`, and only then draw."""
        try:
            try:
                if self.folder:
                    save_results(results, self.folder)
            finally:
                typer.echo(text)
                append_step_summary(results)
            if self.folder:
                report = write_report(results, self.folder, pdf=self.pdf, csv=self.csv)
                typer.echo(f"Report: {report}", err=True)
        except Exception as error:
            if results.verdict is not Verdict.FAILED:
                raise
            explain(error)  # a failed check outranks a report that could not be written
            raise typer.Exit(results.exit_status) from error


@contextmanager
def progress_bar() -> Iterator["Progress | None"]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield None
        return
    from rich import console, progress

    name = progress.TextColumn("{task.description}", markup=False)
    columns = (
        name,
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("starting", total=None)

        def update(scenario: str, done: int, total: int) -> None:
            (bar.update if done else bar.reset)(
                task, description=printable(scenario), completed=done, total=total
            )

        yield update
