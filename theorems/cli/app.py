"""The commands. Each imports what it needs when it runs, so that `--help` is instant."""

import json
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from theorems.errors import InputError, NotApplicable

app = typer.Typer(
    help="Validate mini-batch SGD under infinite-variance noise.\n\n"
    "Exit status: 0 passed, 1 a check failed, 2 bad input, 3 nothing could be judged.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Seed = Annotated[int | None, typer.Option(help="Repeats an earlier run. Default: a fresh one.")]
Level = Annotated[float, typer.Option(help="The most probability of failing correct code.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write results.json, report.html and summary.md here."),
]
Pdf = Annotated[bool, typer.Option("--pdf", help="Also write each figure as a PDF.")]
Csv = Annotated[bool, typer.Option("--csv", help="Also write the checks as CSV.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="List every check.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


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


@app.command()
def validate(
    scenarios: Annotated[
        list[str] | None,
        typer.Argument(help="TOML files or built-in names. Default: the profile's."),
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
    out: Out = None,
    pdf: Pdf = False,
    csv: Csv = False,
    verbose: Verbose = False,
) -> None:
    """Test the theorems on simulated SGD. With --out, a killed run resumes when repeated."""
    from theorems.cli.terminal import Output, progress_bar
    from theorems.sgd.store import Store
    from theorems.suite import validation

    output = Output(out, pdf, csv)
    store = Store(out / ".blocks") if out and not sgd else None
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
            scheduler=scheduler,
            store=store,
            progress=progress,
        )
    output.show(results, results.summary(every_check=True) if verbose else str(results))
    if store:
        store.finish()
    raise typer.Exit(results.exit_status)


@app.command()
def predict(
    scenario: Annotated[str, typer.Argument(help="A TOML file or a built-in name.")],
    as_json: Json = False,
) -> None:
    """Say which theorems apply and what they predict, with no simulation."""
    from theorems.cli.prediction import prediction_text
    from theorems.model.loading import load_scenario
    from theorems.suite import prediction

    found = prediction.predict(load_scenario(scenario))
    typer.echo(json.dumps(found, indent=2) if as_json else prediction_text(found))


@app.command()
def gate(
    target: Annotated[
        str | None, typer.Argument(metavar="[FILE.py:FUNCTION]", help="Your SGD.")
    ] = None,
    command: Annotated[str | None, typer.Option(help="Gate this program instead.")] = None,
    timeout: Annotated[float, typer.Option(help="Seconds allowed for each run of --command.")] = 60,
    capabilities: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="Declared limits, such as '{\"max_batch\": 32}'."),
    ] = None,
    replay: Annotated[bool, typer.Option(help="Recompute each step on the same samples.")] = True,
    replicates: Annotated[
        int | None, typer.Option(help="In the largest scenario. Default: 2000.")
    ] = None,
    seed: Seed = None,
    level: Level = 1e-6,
    out: Out = None,
    pdf: Pdf = False,
    csv: Csv = False,
    verbose: Verbose = False,
) -> None:
    """Test your own SGD, and say what is wrong with it."""
    from theorems import Capabilities, Command
    from theorems.cli.terminal import Output
    from theorems.gating import gate as gating
    from theorems.gating.loading import load_implementation

    if (target is None) == (command is None):
        raise InputError("give either FILE.py:FUNCTION or --command")
    output, declared = (
        Output(out, pdf, csv),
        Capabilities.from_json(capabilities) if capabilities else None,
    )
    if command is None:
        implementation, words = load_implementation(str(target)), [str(target)]
    else:
        implementation = Command(command, timeout, declared or Capabilities())
        words = ["--command", command]
    results = gating.gate(
        implementation,
        seed,
        replay=replay,
        level=level,
        replicates=replicates,
        capabilities=declared,
    )
    options: dict[str, object] = {
        "capabilities": capabilities,
        "replicates": replicates,
        "seed": results.seed,
    }
    options |= {
        "level": None if level == 1e-6 else level,
        "timeout": None if timeout == 60 else timeout,
    }
    repeat = _command_line(["gate", *words, *([] if replay else ["--no-replay"])], options)
    results = results.model_copy(update={"command": repeat})
    output.show(results, results.summary(every_check=verbose))
    raise typer.Exit(results.exit_status)


@app.command()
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
    repeat = _command_line(["tail", str(file)], options)
    results = analysis.results(
        f"{file.name}, {data.name}", repeat, skipped and f"skipped: {skipped}"
    )
    output.show(results, text if as_json else str(results))


@app.command()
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


def _command_line(words: list[str], options: dict[str, object]) -> str:
    flags = [
        word
        for key, value in options.items()
        if value is not None
        for word in (f"--{key}", str(value))
    ]
    return shlex.join(["sgd-theorems", *words, *flags])


def main() -> None:
    try:
        app(prog_name="sgd-theorems")
    except (InputError, NotApplicable, OSError) as error:
        from theorems.results import printable

        typer.echo(f"error: {printable(str(error))}", err=True)
        sys.exit(2)
