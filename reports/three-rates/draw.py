"""Sets this sweep's three rate figures side by side, as docs/rates.svg."""

from pathlib import Path

from theorems.report.output import load_results
from theorems.report.plots import lay_out
from theorems.report.svg import figure_svg
from theorems.report.sweep_figures import sweep_figures

HERE = Path(__file__).parent
HEADING = 24  # pixels

iterate, average, moment, _ = sweep_figures(load_results(HERE / "results.json"))["Rates"]
panels, left, height = [], 0, 0
for plot in (moment, iterate, average):
    size = lay_out(plot)
    panels.append(
        f'<text x="{left + size.width / 2}" y="{HEADING - 6}" text-anchor="middle" fill="#222" '
        f'font-family="sans-serif" font-size="13" font-weight="bold">{plot.title}</text>'
        f'<g transform="translate({left} {HEADING})">{figure_svg(plot)}</g>'
    )
    left, height = left + size.width, max(height, HEADING + round(size.height))
(HERE.parents[1] / "docs/rates.svg").write_text(
    f'<svg xmlns="http://www.w3.org/2000/svg" width="{left}" height="{height}" '
    f'viewBox="0 0 {left} {height}"><rect width="{left}" height="{height}" fill="#fff"/>'
    f"{''.join(panels)}</svg>\n",
    "utf-8",
)
