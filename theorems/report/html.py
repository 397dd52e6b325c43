"""The report: one self-contained page."""

import json
import re
from urllib.parse import quote

import jinja2

from theorems.report.plots import canvas, formula
from theorems.results import Results, number, printable

_TITLES = {"validate": "SGD theorem validation", "gate": "SGD gate", "tail": "Tail analysis"}


def _image(svg: bytes) -> str:
    """As an image, a drawing's ids cannot clash with another's, and nothing in it can run."""
    text = svg.decode()
    text = re.sub(r"\s+", " ", text[text.index("<svg") :])
    text = re.sub(r'(?<= )(-?\d+\.\d\d)\d+(?= )|(?<=[xy]=")(-?\d+\.\d\d)\d+', r"\1\2", text)
    text = re.sub(r"font-family: [^;\"]*", "font-family: sans-serif", text)
    return "data:image/svg+xml," + quote(text, safe=" =:/;,()-").replace("%3E %3C", "%3E%3C")


def _typeset(tex: str) -> str | None:
    try:
        return _image(formula(tex))
    except ValueError:
        return None


def _flatten(settings: dict[str, object], prefix: str = "") -> list[str]:
    return [
        line
        for key, value in settings.items()
        for line in (
            _flatten(value, f"{prefix}{key}.")
            if isinstance(value, dict)
            else [f"{prefix}{key} = {json.dumps(value, ensure_ascii=False)}"]
        )
    ]


def _outline(settings: dict[str, object]) -> str:
    """The settings that fit on a line; the footer has them all."""
    hidden = ("format", "expect.", "problem.hessian", "problem.minimizer", "start")
    return ", ".join(line for line in _flatten(settings) if not line.startswith(hidden)).replace(
        '"', ""
    )


def render_html(results: Results) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("theorems.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: (
            printable(value) if type(value) is str and not value.isprintable() else value
        ),
    )
    with canvas() as sheet:
        environment.filters.update(
            number=number,
            typeset=_typeset,
            outline=_outline,
            toml=lambda settings: "\n".join(_flatten(settings)),
            drawn=lambda plot: _image(sheet.render(plot, "svg")),
        )
        return environment.get_template("report.html").render(
            results=results,
            title=_TITLES[results.kind],
            scenarios=sorted(results.scenarios, key=lambda each: each.verdict.urgency),
        )
