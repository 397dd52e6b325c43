"""Progress and results on the terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import typer

from theorems.errors import InputError
from theorems.report.output import require_writable, write_report
from theorems.report.text import append_step_summary
from theorems.results import Results, printable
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
        try:
            typer.echo(text)
        finally:  # a closed pipe must not cost the report
            append_step_summary(results)
            if self.folder:
                report = write_report(results, self.folder, pdf=self.pdf, csv=self.csv)
                typer.echo(f"Report: {report}", err=True)


@contextmanager
def progress_bar() -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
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
