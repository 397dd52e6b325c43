"""The `predict` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from theorems.cli.options import Json, Pdf, command_line

_FILES = "Write prediction.json, and a report of the predictions, here."


def predict(
    scenario: Annotated[
        str, typer.Argument(help="A TOML file, a built-in name or FILE.py:SCENARIO.")
    ],
    as_json: Json = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help=_FILES)] = None,
    pdf: Pdf = False,
) -> None:
    """Say which theorems apply and what they predict, with no simulation."""
    from theorems.cli.prediction import prediction_text
    from theorems.cli.terminal import Output
    from theorems.files import write_atomically
    from theorems.model.loading import load_scenario
    from theorems.suite import prediction

    loaded, output = load_scenario(scenario), Output(out, pdf, csv=False)
    found = prediction.predict(loaded)
    text, record = prediction_text(found), json.dumps(found, indent=2)
    if out is None:
        typer.echo(record if as_json else text)
        return
    from theorems.sweeping.run import sweep

    write_atomically(out / "prediction.json", record + "\n")
    words = {"command": command_line(["predict", scenario], {}), "prediction": text}
    results = sweep(loaded, {}, simulate=False).model_copy(update=words)  # a grid of one point
    output.show(results, record if as_json else text)
