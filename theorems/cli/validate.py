"""The `validate` command."""

from typing import Annotated

import typer

from theorems.cli.options import Csv, Level, Out, Pdf, Seed, Verbose


def validate(
    scenarios: Annotated[
        list[str] | None,
        typer.Argument(
            help="TOML files, built-in names or FILE.py:SCENARIO. Default: the profile's."
        ),
    ] = None,
    profile: Annotated[str, typer.Option(help="quick or full.")] = "quick",
    seed: Seed = None,
    level: Level = 1e-6,
    workers: Annotated[int | None, typer.Option(help="Threads. Default: one per core.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    sgd: Annotated[
        str | None, typer.Option(metavar="FILE.py:FUNCTION", help="Run your SGD in place of ours.")
    ] = None,
    replay: Annotated[
        bool, typer.Option(help="With --sgd, recompute each step on the same samples.")
    ] = True,
    out: Out = None,
    pdf: Pdf = False,
    csv: Csv = False,
    verbose: Verbose = False,
) -> None:
    """Test the theorems on simulated SGD. With --out, a killed run resumes when repeated."""
    from theorems.cli.terminal import Output, progress_bar
    from theorems.model.loading import as_scenarios, built_in_scenarios
    from theorems.sgd.store import Store
    from theorems.suite import validation

    output = Output(out, pdf, csv)
    run = as_scenarios(scenarios) if scenarios else built_in_scenarios(profile)
    store = Store(out / ".blocks", run) if out and not sgd else None
    if store and seed is None and (seed := store.unfinished_seed()) is not None:
        typer.echo(f"Resuming the unfinished run with seed {seed}.", err=True)
    with progress_bar() as progress:
        results = validation.validate(
            scenarios or None,
            seed,
            level=level,
            profile=profile,
            workers=workers,
            sgd=sgd,
            replay=replay,
            scheduler=scheduler,
            store=store,
            progress=progress,
        )
    output.show(results, results.summary(every_check=True) if verbose else str(results))
    if store:
        store.finish()
    raise typer.Exit(results.exit_status)
