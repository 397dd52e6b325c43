"""Figures: what is drawn lies where its numbers say, and nothing covers it."""

import xml.etree.ElementTree as ET

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from theorems.report.drawing import Lines, Marks, Text
from theorems.report.looks import looks
from theorems.report.pdf import figure_pdf
from theorems.report.plots import lay_out
from theorems.report.svg import figure_svg, formula_svg
from theorems.results import Axis, Figure, Series

SCALES = {"linear": lambda v: v, "log": np.log, "asinh": np.arcsinh}


def figure(*series, x=None, y=None):
    x, y = x or Axis(label="x"), y or Axis(label="y")
    return Figure(title="A figure", caption="", x=x, y=y, series=series)


def points_of(shapes):
    rows = [shape.points for shape in shapes if isinstance(shape, Marks)]
    rows += [piece for shape in shapes if isinstance(shape, Lines) for piece in shape.pieces]
    return np.vstack([np.empty((0, 2)), *rows])


def value_read_off(drawing, place, axis, scale):
    """As a reader would: between the ticks, by their printed labels."""
    frame, *texts = drawing.layers["axes"]
    ticks = [piece for piece in frame.pieces[1:] if piece[0, axis] == piece[1, axis]]
    labels = [t for t in texts if t.anchor == ["middle", "end"][axis] and t.text not in "xy"]
    values = [float(label.text.replace("−", "-")) for label in labels]
    line = np.polyfit([tick[0, axis] for tick in ticks], SCALES[scale](np.array(values)), 1)
    return np.polyval(line, place)


@pytest.mark.parametrize(
    ("scale", "values"),
    [
        ("linear", [-0.3, 0.1, 0.7]),
        ("linear", [1.000001, 1.000002, 1.000004]),
        ("linear", [1e-9, 2e-9, 7e-9]),
        ("log", [2, 3, 5]),
        ("log", [1e-12, 1, 1e15]),
        ("log", [1.1, 4, 7.5]),
        ("asinh", [-4e5, 0.5, 3e3]),
        ("asinh", [-0.4, 0, 0.3]),
        ("asinh", [20, 300, 5000]),
        ("asinh", [-5000, -300, -20]),
    ],
)
def test_points_lie_where_the_ticks_say(scale, values):
    seen = Series(label="seen", role="observed", x=values, y=values[::-1])
    drawing = lay_out(figure(seen, x=Axis(label="x", scale=scale), y=Axis(label="y", scale=scale)))
    drawn = points_of(drawing.layers["data"])
    for axis, wanted in enumerate(SCALES[scale](np.array([seen.x, seen.y]))):
        found = value_read_off(drawing, drawn[:, axis], axis, scale)
        np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-6 * np.ptp(wanted))


def test_a_bar_spans_its_interval():
    seen = Series(label="seen", role="observed", x=[1, 2], y=[3, 4], intervals=[(2, 9), (-1, 5)])
    drawing = lay_out(figure(seen))
    bars = np.array(drawing.layers["data"][0].pieces)
    np.testing.assert_allclose(value_read_off(drawing, bars[..., 1], 1, "linear"), seen.intervals)


@st.composite
def any_series(draw):
    size = draw(st.integers(0, 5))
    row = st.lists(st.floats(), min_size=size, max_size=size)
    return Series(
        label=draw(st.text(max_size=120)),
        group=draw(st.sampled_from(["", "", "r = 0", "r = 0.5"])),
        role=draw(st.sampled_from(["observed", "predicted", "limit", "other", "band"])),
        x=draw(row),
        y=draw(row),
        upper=draw(st.none() | row),
        intervals=draw(st.none() | st.builds(lambda a, b: list(zip(a, b, strict=True)), row, row)),
    )


any_axis = st.builds(Axis, label=st.text(max_size=200), scale=st.sampled_from(list(SCALES)))


@given(st.lists(any_series(), max_size=6), any_axis, any_axis)
def test_any_numbers_are_drawn_inside_the_figure_and_clear_of_the_legend(series, x, y):
    plot = figure(*series, x=x, y=y)
    drawing = lay_out(plot)
    data = points_of(drawing.layers["data"])
    assert ((data >= 0) & (data <= [drawing.width, drawing.height])).all()
    legend = [shape.y for shape in drawing.layers["legend"] if isinstance(shape, Text)]
    assert (data[:, 1] > max(legend, default=0) + 6).all()
    assert ET.fromstring(figure_svg(plot)).tag.endswith("svg")


@pytest.mark.parametrize("grouped", [True, False])
def test_curves_differ_in_black_and_white(grouped):
    series = [
        Series(
            label=role if grouped else f"{role} {n}",
            group=f"r = {n}" * grouped,
            role=role,
            x=[1],
            y=[n],
        )
        for n in range(9 if grouped else 3)
        for role in ("observed", "predicted", "limit")
    ]
    chosen, legend = looks(series)
    assert len({(look.marker, look.dash) for look in chosen}) == len(series)
    assert len(legend) == (9 + 3 if grouped else len(series))


def test_a_map_fills_each_cell_once_and_marks_its_category():
    plot = figure(
        Series(label="applies", role="cell", x=[0, 1, 2], y=[0, 0, 1]),
        Series(label="diverges", role="cell", x=[0, 1, 2], y=[1, 1, 0]),
        x=Axis(label="α", ticks=["1.2", "1.5", "1.8"]),
        y=Axis(label="noise", ticks=["pareto", "stable"]),
    )
    layers = lay_out(plot).layers
    cells = [
        piece for shape in layers["data"] if isinstance(shape, Lines) for piece in shape.pieces
    ]
    whole = np.ptp(layers["axes"][0].pieces[0], axis=0)
    np.testing.assert_allclose(np.ptp(cells, axis=1), [whole / [3, 2]] * 6)
    assert len({shape.marker for shape in layers["data"] if isinstance(shape, Marks)}) == 2
    assert all(f">{name}<" in figure_svg(plot) for name in ("pareto", "1.8", "diverges"))
    assert figure_pdf(plot).startswith(b"%PDF")


def test_observations_with_no_place_on_the_axis_are_owned_up_to():
    seen = Series(label="seen", role="observed", x=[1, 2, 3], y=[0, np.inf, 1])
    assert "2 observed at 0 or off" in figure_svg(figure(seen, y=Axis(label="y", scale="log")))


def test_a_band_far_above_the_data_stays_apart_from_it():
    seen = Series(label="seen", role="observed", x=[1, 2], y=[1, 1])
    band = Series(label="allowed", role="band", x=[1, 2], y=[50, 50], upper=[60, np.inf])
    drawing = lay_out(figure(seen, band))
    edges = value_read_off(drawing, drawing.layers["data"][0].pieces[0][:, 1], 1, "linear")
    np.testing.assert_allclose(edges[[0, 1, 3]], [50, 50, 60])


def test_a_prediction_of_one_point_shows():
    drawing = lay_out(figure(Series(label="law", role="predicted", x=[1], y=[1])))
    assert any(isinstance(shape, Marks) for shape in drawing.layers["data"])


def test_tex_that_cannot_be_typeset_stays_text():
    assert formula_svg(r"\nonsense <b>") == r"<code>\nonsense &lt;b&gt;</code>"
