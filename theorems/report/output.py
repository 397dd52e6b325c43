"""Reads `results.json`, and writes it with the reports that are drawn from it."""

import html
import json
import re
import tempfile
from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from pydantic import ValidationError

from theorems.errors import InputError
from theorems.files import write_atomically
from theorems.report.backend import import_matplotlib
from theorems.report.text import render_csv, render_markdown, render_points
from theorems.results import FORMAT, Results
from theorems.sweeping.record import Sweep

_MAX_BYTES = 200_000_000
_PLAIN_PAGE = """<!doctype html><meta charset="utf-8"><title>sgd-theorems</title><pre>{}</pre>
<p>The figures were not drawn. <code>sgd-theorems report results.json</code> draws them.</p>
"""


def require_writable(folder: Path) -> None:
    """Find out before a long run, not after it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None


def load_results(path: str | PathLike[str]) -> Results:
    try:
        if Path(path).stat().st_size > _MAX_BYTES:
            raise InputError("it is over the limit of 200 MB")
        text = Path(path).read_text("utf-8-sig")
        record = json.loads(text)
        version = record.get("format") if isinstance(record, dict) else None
        if not isinstance(version, int):
            raise InputError("not a results file: it has no format number")
        if version > FORMAT:
            raise InputError(
                f"it has format {version}, and this version reads up to {FORMAT}; "
                "upgrade sgd-theorems"
            )
        return (Sweep if record.get("kind") == "sweep" else Results).model_validate_json(text)
    except OSError as error:
        problem = error.strerror
    except InputError as error:
        problem = str(error)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        problem = f"damaged, or not JSON: {error}"
    raise InputError(f"{path}: {problem}")


def save_results(results: Results, folder: Path) -> None:
    """Write `results.json` and what needs no drawing, unless the folder already has these results.

    The earlier run's page gives way to a plain one, so that it is never taken for this run's.
    """
    # A record that was read from an earlier format is written without the keys that came later.
    content = (results.model_dump_json(exclude_unset=results.format < FORMAT) + "\n").encode()
    path = folder / "results.json"
    if not (path.is_file() and path.read_bytes() == content):
        write_atomically(path, content)
        write_atomically(folder / "summary.md", render_markdown(results))
        write_atomically(folder / "report.html", _PLAIN_PAGE.format(html.escape(str(results))))


def write_report(
    results: Results, folder: str | PathLike[str], *, pdf: bool = False, csv: bool = False
) -> Path:
    """Write `results.json`, `report.html` and `summary.md`, and return the report's path.

    On request, also `checks.csv`, and each figure as a PDF in `figures/`.
    """
    out = Path(folder)
    require_writable(out)
    save_results(results, out)
    write_atomically(out / "summary.md", render_markdown(results))
    if isinstance(results, Sweep):
        write_atomically(out / "points.csv", render_points(results))
    if csv:
        write_atomically(out / "checks.csv", render_csv(results))

    import_matplotlib()
    from theorems.report.html import render_html

    write_atomically(out / "report.html", render_html(results))
    for name, content in _pdf_figures(results) if pdf else ():
        write_atomically(out / name, content)
    return out / "report.html"


def _pdf_figures(results: Results) -> Iterator[tuple[str, bytes]]:
    from theorems.report.overview import overview
    from theorems.report.pdf import figure_pdf
    from theorems.report.sweep_figures import sweep_figures

    named = [
        (f"{scenario.name[:60]} {section.name[:40]} {plot.title[:60]}", plot)
        for scenario in results.scenarios
        for section in scenario.sections
        for plot in section.figures
    ]
    named += [(f"all scenarios {plot.title}", plot) for plot in overview(results)]
    if isinstance(results, Sweep):
        named[:0] = [
            (plot.title, plot) for part in sweep_figures(results).values() for plot in part
        ]
    for number, (name, plot) in enumerate(named, start=1):
        yield f"figures/{number:03}-{re.sub('[^a-z0-9]+', '-', name.lower())}.pdf", figure_pdf(plot)
