"""The `gate` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from theorems.cli.options import Csv, Level, Out, Pdf, Seed, Verbose, command_line
from theorems.errors import InputError


def gate(
    target: Annotated[
        str | None, typer.Argument(metavar="[FILE.py:FUNCTION]", help="Your SGD.")
    ] = None,
    recipe: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.toml", help="What it declares that it does. Default: plain SGD."
        ),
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
    trainer: Annotated[
        bool, typer.Option("--trainer", help="The function trains a torch model on a dataset.")
    ] = False,
    epochs: Annotated[int, typer.Option(help="For a trainer; each ends in a short batch.")] = 1,
    uneven_rows: Annotated[
        bool, typer.Option("--uneven-rows", help="For a trainer: rows differ in their tokens.")
    ] = False,
    ranks: Annotated[int | None, typer.Option(help="A trainer's processes.")] = None,
    micro_batches: Annotated[int, typer.Option(help="A trainer's passes in each step.")] = 1,
    seed: Seed = None,
    level: Level = 1e-6,
    out: Out = None,
    pdf: Pdf = False,
    csv: Csv = False,
    verbose: Verbose = False,
) -> None:
    """Test your own SGD, and say what is wrong with it."""
    from theorems import Capabilities, Command, gate_trainer
    from theorems.cli.terminal import Output
    from theorems.gating import gate as gating
    from theorems.gating.loading import load_implementation

    if (target is None) == (command is None):
        raise InputError("give either FILE.py:FUNCTION or --command")
    of_trainer: dict[str, object] = {
        "epochs": None if epochs == 1 else epochs,
        "uneven-rows": uneven_rows or None,
        "ranks": ranks,
        "micro-batches": None if micro_batches == 1 else micro_batches,
    }
    of_optimiser = {"command": command, "capabilities": capabilities, "replicates": replicates}
    stray = {**of_optimiser, "no-replay": not replay or None} if trainer else of_trainer
    if flag := next((name for name, value in stray.items() if value is not None), None):
        raise InputError(f"--{flag} {'does not go with' if trainer else 'needs'} --trainer")
    implementation: Any
    output, declared = (
        Output(out, pdf, csv),
        Capabilities.from_json(capabilities) if capabilities else None,
    )
    if command is None:
        implementation, words = load_implementation(str(target)), [str(target)]
    else:
        implementation = Command(command, timeout)
        words = ["--command", command]
    if trainer:
        words += ["--trainer", *(["--uneven-rows"] if of_trainer.pop("uneven-rows") else [])]
        results = gate_trainer(
            implementation,
            seed,
            recipe=recipe,
            epochs=epochs,
            uneven_rows=uneven_rows,
            ranks=ranks,
            micro_batches=micro_batches,
            level=level,
        )
    else:
        results = gating.gate(
            implementation,
            seed,
            recipe=recipe,
            replay=replay,
            level=level,
            replicates=replicates,
            capabilities=declared,
        )
    options: dict[str, object] = {
        "recipe": recipe,
        **of_trainer,
        "capabilities": capabilities,
        "replicates": replicates,
        "seed": results.seed,
    }
    options |= {
        "level": None if level == 1e-6 else level,
        "timeout": None if timeout == 60 else timeout,
    }
    repeat = command_line(["gate", *words, *([] if replay else ["--no-replay"])], options)
    results = results.model_copy(update={"command": repeat})
    output.show(results, results.summary(every_check=verbose))
    raise typer.Exit(results.exit_status)
