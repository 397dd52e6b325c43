"""The `predict` command."""

import json
from typing import Annotated

import typer

from theorems.cli.options import Json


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
