"""The report in Chromium: on a phone, a tablet and a desktop, in forced colours and on A4."""

import json
import re

import pytest

import theorems

pytestmark = pytest.mark.xdist_group("browser")
LONG_NAME = "<b>" + "a_scenario_with_a_very_long_name_" * 5
TRACEBACK = 'it raised at step 3\nTraceback:\n  File "/' + "long/" * 30 + 'mine.py"\nKeyError: 1'
A4_TEXT = {"width": 688, "height": 1017}  # pixels inside the margins
WIDTHS = (360, 768, 1280)


@pytest.fixture(scope="module")
def stored(root):
    record = json.loads((root / "tests/data/format1_validate.json").read_bytes())
    scenarios = [record["scenarios"][0] | {"name": f"scenario-{number}"} for number in range(3)]
    return json.dumps(record | {"scenarios": scenarios})


def address_of(record, folder):
    results = theorems.Results.model_validate_json(json.dumps(record))
    return theorems.write_report(results, folder).as_uri()


@pytest.fixture(scope="module")
def passing(stored, tmp_path_factory):
    return address_of(json.loads(stored), tmp_path_factory.mktemp("passing"))


@pytest.fixture(scope="module")
def failing(stored, tmp_path_factory):
    """A stored run, edited so that one scenario has every awkward kind of check."""
    record = json.loads(stored) | {
        "format": 2,
        "command": "sgd-theorems validate --seed 1 --sgd mine.py:drops_the_odd_sample",
        "tested": "mine.py:drops_the_odd_sample, against plain SGD",
        "first_wrong": "step 5 of pareto-skewed",
        "diagnosis": ["the last sample of an odd batch is dropped"],
    }
    scenario = record["scenarios"][-1]
    scenario["name"] = LONG_NAME
    section = next(part for part in scenario["sections"] if part["name"] == "iterate_limit")
    checks = section["checks"]
    checks[0] |= {"verdict": "failed", "figure": 1, "predicted": -1.234e-100, "pvalue": 1.234e-200}
    checks[1] |= {"verdict": "inconclusive", "figure": 3, "stages": 2, "subject": "linearised"}
    checks[2] |= {"verdict": "failed", "detail": TRACEBACK, "predicted": None}
    return address_of(record, tmp_path_factory.mktemp("failing"))


@pytest.fixture(scope="module")
def visit(need):
    need("playwright")
    from playwright.sync_api import sync_playwright

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    program = need("chromium", program=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=quiet)
        page, requests = browser.new_page(), []
        page.on("request", lambda request: requests.append(request.url))

        def open_page(address, width, height=740, media="screen", forced_colors="none"):
            page.goto("about:blank")
            requests.clear()
            page.set_viewport_size({"width": width, "height": height})
            page.emulate_media(media=media, forced_colors=forced_colors, color_scheme="dark")
            page.goto(address)
            assert requests == [address]
            return page

        yield open_page
        browser.close()


def in_view(locator):
    box, screen = locator.bounding_box(), locator.page.viewport_size
    return box["y"] >= 0 and box["y"] + box["height"] <= screen["height"]


def layout_faults(page):
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    return page.evaluate("""() => {
      const all = (query, root = document) => [...root.querySelectorAll(query)];
      const box = each => each.getBoundingClientRect(), faults = [];
      const meet = (a, b) =>
        a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      if (document.documentElement.scrollWidth > innerWidth) faults.push('scrolls sideways');
      for (const cell of all('.rows td, .rows th').filter(each => box(each).width)) {
        if (cell.scrollWidth > cell.clientWidth + 1) faults.push('spills: ' + cell.innerText);
        if (cell.matches('.detail') && box(cell).width < 250) faults.push('narrow detail');
      }
      for (const plot of all('.plot')) {
        const frame = box(plot), data = box(plot.querySelector('.data'));
        const points = 0.75 * 11 * frame.width / plot.viewBox.baseVal.width;
        if (points < 7) faults.push('small text in a figure');
        if (meet(box(plot.querySelector('.legend')), data)) faults.push('a legend covers data');
        for (const text of all('text', plot)) {
          const {left, right} = box(text);
          if (left < frame.left - 1 || right > frame.right + 1) faults.push(text.innerHTML);
        }
      }
      return [...new Set(faults)];
    }""")


@pytest.mark.parametrize("width", WIDTHS)
def test_the_first_screen_tells_the_whole_story(width, visit, failing):
    page = visit(failing, width)
    header = page.locator("header")
    assert in_view(header)
    for words in ("Your SGD", "FAILED", "against plain SGD", "step 5 of", "odd batch", "--seed 1"):
        assert words in header.inner_text()


@pytest.mark.parametrize("width", WIDTHS)
def test_nothing_spills_or_is_covered(width, visit, failing):
    page = visit(failing, width)
    assert page.locator(".matrix tbody th").first.inner_text() == LONG_NAME
    assert "not judged" in page.locator(".estimates:visible").first.inner_text()
    assert layout_faults(page) == []


@pytest.mark.parametrize("width", WIDTHS)
def test_a_problem_leads_to_its_figure_with_the_scenario_in_view(width, visit, failing):
    page = visit(failing, width)
    for verdict, title in (("failed", "Figure 1.1"), ("inconclusive", "Figure 1.2: Tail")):
        page.locator(f".checks tr:has(.badge:has-text('{verdict}')) .see").first.click()
        figure, name = page.locator("figure:target"), page.locator(".scenario[open] > summary")
        assert title in figure.inner_text()
        assert verdict in figure.inner_text()
        assert in_view(figure)
        assert in_view(name)
        assert (
            name.bounding_box()["y"] + name.bounding_box()["height"] <= figure.bounding_box()["y"]
        )


def test_failures_are_open_and_the_rest_opens_on_request(visit, failing):
    page = visit(failing, 1280)
    assert page.locator(".scenario[open] > summary h3").all_inner_texts() == [LONG_NAME]
    assert page.locator(".part[open] h4:visible").all_inner_texts() == ["Limit of the iterates"]
    assert page.locator(".scenario figure:visible").count() == 2
    assert "on our linearised recursion" in page.locator(".checks:visible").inner_text()
    assert page.locator(".checks pre").bounding_box()["width"] > 1000
    page.locator(".matrix tbody tr").last.locator("td a").first.click()
    assert page.locator("section:target").is_visible()
    assert page.locator(".scenario[open]").count() == 2


def test_terms_are_explained_beside_the_checks_that_use_them(visit, failing):
    page = visit(failing, 1280)
    terms = " ".join(page.locator(".part[open] .terms dt:visible").all_inner_texts())
    for term in ("exact law", "KS", "A²", "retested", "p-value", "–", "ρ", "linearised"):
        assert term in terms
    opening = page.locator(".theorems .terms dt").all_inner_texts()
    assert {"κ", "q", "α", "N"} <= set(opening)
    assert "inconclusive" in page.locator(".verdicts .terms").inner_text()


def test_formulas_show_in_forced_colours(visit, passing):
    page = visit(passing, 1280, forced_colors="active")
    ink, text, paper = page.evaluate("""[
      getComputedStyle(document.querySelector('.formula path')).fill,
      getComputedStyle(document.body).color,
      getComputedStyle(document.body).backgroundColor]""")
    assert ink == text != paper
    assert text != "rgb(27, 27, 27)"  # the colours were forced


def test_on_a4(visit, passing, failing):
    def pages(page):
        return len(re.findall(rb"/Type\s*/Page\b", page.pdf(prefer_css_page_size=True)))

    page = visit(passing, **A4_TEXT, media="print")
    assert in_view(page.locator(".theorems"))
    assert page.locator(".overview .plot").count() == 2
    assert pages(page) <= 2
    page.evaluate("document.getElementById('unfold').checked = true")
    assert pages(page) > 12
    page = visit(failing, **A4_TEXT, media="print")
    assert page.locator(".scenario figure:visible").count() == 2
    assert 3 <= pages(page) <= 6
    assert layout_faults(page) == []


def test_a_wide_sweep_prints_whole(visit, tmp_path):
    scenario = theorems.Scenario(
        replicates=100, problem={"hessian": [[1, 0], [0, 2]]}, noise={"kind": "gaussian"}
    )
    vary = {
        "learning_rate.initial": [0.123456789, -1],
        "learning_rate.decay": [1, 2],
        "learning_rate.offset": [0, -5],
        "update.momentum": [0, 2],
        "update.weight_decay": [0, -1],
    }
    found = theorems.sweep(scenario, vary, 20, workers=1)
    page = visit(theorems.write_report(found, tmp_path).as_uri(), **A4_TEXT, media="print")
    edges = page.locator(".points :is(th, td)").evaluate_all(
        "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    )
    assert max(edges) <= A4_TEXT["width"]
    assert "not applicable: needs" in page.locator(".points").first.inner_text()
