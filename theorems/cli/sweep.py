"""The `sweep` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from theorems.cli.options import Csv, Json, Level, Pdf, Seed, Verbose

_VARY = (
    "A scenario key and its values, as in noise.alpha=1.2,1.5 or, for 9 evenly spaced values, "
    "noise.alpha=1.1:1.9:9. Repeat it for a grid."
)
_FILES = "Write results.json, points.csv, report.html and summary.md here."


def sweep(
    scenario: Annotated[
        str, typer.Argument(help="A TOML file, a built-in name or FILE.py:SCENARIO.")
    ],
    vary: Annotated[list[str], typer.Option(metavar="KEY=VALUES", help=_VARY)],
    samples: Annotated[
        float | None,
        typer.Option(metavar="COUNT", help="Give each point this many samples, and name the best."),
    ] = None,
    no_simulation: Annotated[
        bool, typer.Option("--no-simulation", help="Use the exact laws alone.")
    ] = False,
    seed: Seed = None,
    level: Level = 1e-6,
    workers: Annotated[int | None, typer.Option(help="Cores to use. Default: all.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Simulate on this Dask cluster.")
    ] = None,
    as_json: Json = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help=_FILES)] = None,
    pdf: Pdf = False,
    csv: Csv = False,
    verbose: Verbose = False,
) -> None:
    """Compare rates and errors over a grid. With --out, a killed run resumes when repeated."""
    from theorems.cli.terminal import Output, progress_bar
    from theorems.cli.varied import parse_grid
    from theorems.sgd.store import Store
    from theorems.sweeping.plan import plan_sweep
    from theorems.sweeping.run import run_plan

    plan = plan_sweep(scenario, parse_grid(vary), samples, simulate=not no_simulation)
    output = Output(out, pdf, csv)
    store = Store(out / ".blocks", plan.runs) if out and plan.runs else None
    if store and seed is None and (seed := store.unfinished_seed()) is not None:
        typer.echo(f"Resuming the unfinished run with seed {seed}.", err=True)
    with progress_bar() as progress:
        results = run_plan(plan, seed, level, workers, scheduler, store, progress)
    record = json.loads(results.model_dump_json())  # printed as ASCII, which any console can carry
    text = json.dumps(record, indent=2) if as_json else results.summary(verbose)
    output.show(results, text)
    if store:
        store.finish()
    raise typer.Exit(results.exit_status)
