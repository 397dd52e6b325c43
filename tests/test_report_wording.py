"""A report's words: each is explained, and none says more than was shown."""

import re

import pytest
from implementations import plain

import theorems
from theorems.report.glossary import TERMS, VERDICTS, terms_in
from theorems.report.html import render_html

# Far from its limit, so that no retest enlarges the sample.
SMALL = theorems.Scenario(steps=30, replicates=1000, noise={"kind": "pareto", "alpha": 1.9})


@pytest.fixture(scope="module")
def without_replay():
    return theorems.validate(SMALL, sgd=plain, replay=False, workers=1)


@pytest.fixture(scope="module")
def gated():
    return theorems.gate(plain, replay=False, scenarios=[SMALL], replicates=200)


def explained(results):
    return re.findall(r"<div><dt>(.*?)</dt>", render_html(results))


def test_the_glossary_is_that_of_the_reports(root):
    text = (root / "docs/glossary.md").read_text("utf-8").replace("\\", "")
    rows = re.findall(r"^\| (.*) \| (.*) \|$", text, re.MULTILINE)
    expected = [(term.name, term.meaning) for term in TERMS] + list(VERDICTS.items())
    assert sorted(row for row in rows if row[1] != "meaning") == sorted(expected)


@pytest.mark.parametrize(
    "word",
    [
        *("spectral measure", "characteristic function", "scenario", "recipe", "check", "pilot"),
        *("gate", "trainer", "effective batch", "micro-batch", "tensor", "protocol"),
    ],
)
def test_a_word_brings_its_meaning(word):
    assert word in [term.name for term in terms_in([f"the {word} here"], set())]


def test_the_head_of_a_page_explains_its_words_once(gated):
    terms = explained(gated)
    for word in ("gate", "scenario", "check", "level", "not exercised", "checkpoint"):
        assert terms.count(word) == 1


def test_with_replay_off_no_section_is_called_replay(without_replay, gated):
    for results in (without_replay, gated):
        assert results.columns["averaging"] == "Averaging"
        assert "replay" not in results.columns
        assert "Each step is recomputed" not in render_html(results)
    assert theorems.gate(plain, scenarios=[SMALL], replicates=200).columns["replay"] == "Replay"


def test_an_empty_band_says_that_no_run_of_that_size_could_pass(without_replay):
    plots = [
        section.figures[check.figure]
        for _, section, check in without_replay.rows()
        if check.figure is not None and check.name in ("equivalence", "KS late")
    ]
    empty = [not any(plot.series[0].y) for plot in plots]
    assert set(empty) == {True, False}
    assert ["no run of this size could pass" in plot.caption for plot in plots] == empty


def test_the_sentences_of_a_banner_are_set_apart(without_replay):
    assert re.search(r"was shown\.\s+Correct code", render_html(without_replay))
