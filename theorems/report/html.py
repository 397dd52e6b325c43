"""The report: one self-contained page, with no script.

`page.html` is the page for any results. A template named after `Results.kind` extends it.
"""

import json
import re

import jinja2
from markupsafe import Markup, escape

from theorems.report import outline
from theorems.report.glossary import GENERAL, VERDICTS, opening_words, terms_in, wording
from theorems.report.overview import overview
from theorems.report.svg import figure_svg, formula_svg
from theorems.report.sweep_figures import sweep_figures
from theorems.results import Results, Verdict, number, printable
from theorems.sweeping.tables import legend

_LONGEST_SETTING = 60  # characters, in the line under a scenario's name
_SWITCHED_OFF = re.compile(r"(?!decay|growth)\w+ = (false|0|0\.0)$")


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


def _in_brief(settings: dict[str, object]) -> str:
    """The short settings, table by table; the scenario's last fold has them all."""

    def short(table: dict[str, object]) -> str:
        lines = (line.replace('"', "").replace("kind = ", "") for line in _flatten(table))
        return ", ".join(
            line
            for line in lines
            if len(line) <= _LONGEST_SETTING and not _SWITCHED_OFF.match(line)
        )

    shown = {key: value for key, value in settings.items() if key not in ("format", "expect")}
    tables = {key: value for key, value in shown.items() if isinstance(value, dict)}
    parts = [short({key: value for key, value in shown.items() if key not in tables})]
    parts += [f"{key}: {short(table)}" for key, table in tables.items() if short(table)]
    return "; ".join(filter(None, parts))


def _with_scripts(text: str) -> Markup:
    """The glossary's x^p and w_N, raised and lowered."""
    raised = re.sub(r"\^(−?\w)", r"<sup>\1</sup>", str(escape(text)))
    return Markup(re.sub(r"_(\w)", r"<sub>\1</sub>", raised))


def _unbroken(text: str) -> Markup:
    """A browser would break 1e-06 at its hyphen."""
    safe = str(escape(printable(text)))
    return Markup(re.sub(r"(?<![\d.])[\d.]+e-\d+", r'<span class="n">\g<0></span>', safe))


def _breakable(key: str) -> Markup:
    """A heading such as learning_rate.initial may wrap between its words."""
    return Markup(re.sub(r"[._]", r"\g<0><wbr>", str(escape(key))))


def _css_string(text: str) -> Markup:
    return Markup('"' + "".join(f"\\{ord(c):06x}" for c in printable(text)) + '"')


def _environment() -> jinja2.Environment:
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
    environment.filters.update(
        number=lambda *given: re.sub("^-", "−", number(*given)),
        typeset=lambda tex: Markup(formula_svg(tex)),
        drawn=lambda plot: Markup(figure_svg(plot)),
        in_brief=_in_brief,
        toml=lambda settings: "\n".join(_flatten(settings)),
        with_scripts=_with_scripts,
        unbroken=_unbroken,
        breakable=_breakable,
        css_string=_css_string,
    )
    environment.globals.update(
        Verdict=Verdict,
        VERDICTS=VERDICTS,
        GENERAL=GENERAL,
        opening_words=opening_words,
        outline=outline,
        overview=overview,
        sweep_figures=sweep_figures,
        table_legend=legend,
        terms_in=terms_in,
        wording=wording,
        set=set,
    )
    return environment


def render_html(results: Results) -> str:
    template = _environment().select_template([f"{results.kind}.html", "page.html"])
    return template.render(results=results, chapters=outline.chapters(results))
