import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import theorems
from theorems import InputError
from theorems.tails.reading import read_column

VALUES = [1.5, -2.25, 1234.5, 0.003, -7.0, 42.125] * 3


def table(header, row, foot=""):
    return header + "".join(row(k + 1, value) + "\n" for k, value in enumerate(VALUES)) + foot


def comma(value):
    return str(value).replace(".", ",")


@pytest.mark.parametrize(
    "text",
    [
        table("", lambda k, x: f"{x}"),
        table("gradient noise\n", lambda k, x: f"  {x:e} "),
        table("step,noise\n", lambda k, x: f"{k},{x}"),
        table('\ufeff"","Noise"\r\n', lambda k, x: f'"{k}","{x}"\r'),
        table("run\tnoise\n", lambda k, x: f"a b\t{x}"),
        table("# step noise\n", lambda k, x: f"  {10 * k:4}   {x}"),
        table("step;noise\n", lambda k, x: f"{k};{comma(x)}"),
        table("noise\n", lambda k, x: comma(x)),
        table("sep=;\nRun 7 of 2026;\n;\nstep;noise\n", lambda k, x: f"{k};{x}", ";\n;\n"),
        table("Seed,17\n\nstep,noise\n", lambda k, x: f"{k},{x}", "Total,3807\n"),
        table("step,noise\n", lambda k, x: f'{k},"{x:,}"'.replace("-", "−")),
        table("step;noise\n", lambda k, x: f"{k};" + f"{x:,}".translate(str.maketrans(",.", ".,"))),
        table("step,noise\n-,-\n", lambda k, x: f"{k}.0,{x}"),
        pd.DataFrame(VALUES).to_csv(),
    ],
)
def test_files_as_people_save_them(text, tmp_path):
    (path := tmp_path / "data.csv").write_bytes(text.encode())
    assert read_column(path).values.tolist() == VALUES


def test_unusable_cells_are_counted(tmp_path):
    foot = "19,\n20,NA\n21,inf\n22,oops\n23,#DIV/0!\n24,5\n"
    (path := tmp_path / "data.csv").write_text(table("step,noise\n", lambda k, x: f"{k},{x}", foot))
    found = read_column(path, "NOISE")
    assert found.values.tolist() == [*VALUES, 5]
    assert found.skipped == {"missing": 2, "infinite": 1, "non-numeric": 2}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table("a,b\n", lambda k, x: f"{x},{-x}"), r"2 numeric columns \('a', 'b'\)"),
        (table("", lambda k, x: comma(abs(x))), "ambiguous"),
        (table("step;a\n", lambda k, x: f"{k};{k},234"), "ambiguous"),
        (table("a\n", lambda k, x: f"{x}", "1.2.3\n"), "line 20: cannot read"),
        (table("step,a\n", lambda k, x: f"{k},{x}", "19,1,234.5\n"), "line 20 has 3 cells"),
        (table("step,a\n", lambda k, x: f"{k},{x if x > 0 else f'({-x})'}"), "line 3: cannot read"),
        (table("step,a\n", lambda k, x: f"{k},"), "only numeric column counts the rows"),
        ("just\nwords\n", "no column of numbers"),
        ("", "no column of numbers"),
        ("1.5\n2.5\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_ambiguous_file_gets_its_cause(content, cause, tmp_path):
    (path := tmp_path / "data.csv").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    with pytest.raises(InputError, match=cause):
        read_column(path)


def test_npy_files(tmp_path):
    path = tmp_path / "data.npy"
    np.save(path, np.array([[1, 2], [3, np.nan], [5, 6]], dtype=np.float32))
    assert read_column(path, "2").values.tolist() == [2, 6]
    with pytest.raises(InputError, match="2 columns"):
        read_column(path)
    np.save(path, np.array([{}], dtype=object))
    with pytest.raises(InputError, match="npy array of numbers"):
        read_column(path)


@pytest.mark.parametrize(
    ("law", "allowed"),
    [
        (stats.levy_stable(1.8, 0), {"stable"}),
        (stats.levy_stable(1.3, 0.5, loc=1e4), {"stable"}),
        (stats.pareto(1.5), {"heavy-tailed, not stable"}),
        (stats.pareto(0.6), {"too heavy"}),
        (stats.norm(), {"finite variance"}),
        (stats.uniform(1.007, 0.019), {"finite variance"}),
        (stats.t(4), {"finite variance", "cannot tell"}),
        (stats.lognorm(2.5), {"cannot tell"}),
    ],
)
def test_conclusions(law, allowed):
    assert theorems.analyse_tail(law.rvs(6000, random_state=0), rng=0).conclusion in allowed


def test_students_own_quantiles_are_not_called_stable():
    x = stats.t(1.2).ppf((np.arange(10_000) + 0.5) / 10_000)
    found = theorems.analyse_tail(x, rng=0)
    assert found.tests.fits  # so that only the likelihood can tell
    assert found.conclusion == "cannot tell"
    assert "The theorems apply" in found.reason


def test_few_values_cannot_tell():
    assert (
        theorems.analyse_tail(theorems.Stable(1.5).rvs(100, rng=0), rng=0).conclusion
        == "cannot tell"
    )


def test_bootstrap_pvalues_are_not_too_small_on_stable_data():
    found = [
        theorems.analyse_tail(theorems.Stable(1.6, 0.3).rvs(200, rng=k), rng=k + 99)
        for k in range(20)
    ]
    assert stats.kstest([each.tests.ad.pvalue for each in found], "uniform").pvalue > 1e-4


def test_the_command(cli, tmp_path):
    x = theorems.Stable(1.5).rvs(1000, rng=0)
    np.savetxt(path := tmp_path / "noise.txt", [*x, np.nan])
    status, out, _ = cli("tail", path, "--k", 50, "--json", "--out", tmp_path / "out")
    printed = json.loads(out)
    assert (status, printed["n"], printed["skipped"]) == (0, 1000, {"missing": 1})
    assert printed["hill"]["k"] == 50
    assert printed["hill"]["alpha"] == pytest.approx(theorems.tail_index(x, 50).alpha)
    assert "Hill plot" in (tmp_path / "out/report.html").read_text()
    assert "skipped: 1 missing" in cli("tail", path)[1]
    np.savetxt(path, np.linspace(1.007, 1.026, 12))
    assert cli("tail", path)[0] == 2
