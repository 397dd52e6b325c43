"""Whatever surrounds a run, status 1 means a failed check, and the results are kept."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from implementations import scaled_rate

import theorems
from theorems.model.noises.stable import Gaussian
from theorems.report.output import load_results

COMMAND = [sys.executable, "-c", "from theorems.cli.app import main; main()"]
FAULTY = "examples/numpy_sgd.py:sgd_with_a_late_scheduler"


def run(*words, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([*COMMAND, *words], env=os.environ | (env or {}), **options)


def raising(error):
    def call(*_, **__):
        raise error

    return call


@pytest.mark.parametrize("encoding", ["cp1252", "cp437"])
def test_an_encoding_without_greek(encoding):
    done = run("predict", "decay-one", env={"PYTHONIOENCODING": encoding})
    assert (done.returncode, done.stderr) == (0, b"")
    assert "needs rho < 1" in done.stdout.decode(encoding)


def test_a_closed_pipe_does_not_fail_an_sgd_that_prints(root, tmp_path):
    shutil.copy(root / "examples/numpy_sgd.py", tmp_path)
    (tmp_path / "talks.py").write_text(
        "import numpy_sgd\ndef sgd(run): print(1, flush=True); yield from numpy_sgd.sgd(run)"
    )
    reader, writer = os.pipe()
    os.close(reader)
    done = run("gate", "talks.py:sgd", "--out", "out", cwd=tmp_path, stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 0
    assert load_results(tmp_path / "out/results.json").passed
    assert "<figure" in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_output_to_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        done = run("--help", stdout=full)
    assert done.returncode == 2
    assert b"cannot write the output" in done.stderr


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (ZeroDivisionError(), 4),
        (EOFError(), 4),
        (SystemExit(1), 4),
        (SystemExit(143), 143),
        (KeyboardInterrupt(), 130),
        (MemoryError(), 2),
    ],
)
def test_no_accident_gives_status_one(error, status, cli, monkeypatch):
    monkeypatch.setattr("theorems.suite.validation.validate", raising(error))
    assert cli("validate")[0] == status


@pytest.mark.parametrize("words", [[], ["nonsense"], ["validate", "--seed", "x"]])
def test_a_mistake_of_usage_gives_status_two(words, cli):
    status, _, err = cli(*words)
    assert status == 2
    assert "Usage" in err


def test_the_help_explains_every_status(cli):
    status, out, _ = cli("--help")
    assert status == 0
    assert "3 inconclusive or nothing judged" in " ".join(out.split())


@pytest.mark.parametrize(("function", "status"), [("sgd", 4), ("sgd_with_a_late_scheduler", 1)])
def test_a_fault_in_drawing_costs_only_the_figures(
    function, status, root, tmp_path, cli, monkeypatch
):
    (tmp_path / "report.html").write_text("an earlier run's")
    monkeypatch.setattr("theorems.report.html.render_html", raising(RuntimeError("no ink")))
    found, out, err = cli("gate", f"{root}/examples/numpy_sgd.py:{function}", "--out", tmp_path)
    headline = load_results(tmp_path / "results.json").headline
    assert (found, headline) == (status, "FAILED" if status == 1 else "PASSED")
    assert "no ink" in err
    assert headline in out
    assert headline in (tmp_path / "report.html").read_text("utf-8")


def test_results_are_saved_before_they_are_printed(root, tmp_path, cli, monkeypatch):
    monkeypatch.setattr("typer.echo", raising(KeyboardInterrupt()))
    assert cli("gate", f"{root}/{FAULTY}", "--out", tmp_path)[0] == 130
    assert not load_results(tmp_path / "results.json").passed


def test_an_unwritable_step_summary_costs_nothing(
    root, tmp_path, cli, sgd_gate, monkeypatch, caplog
):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "no/such/file"))
    assert cli("gate", f"{root}/examples/numpy_sgd.py:sgd", "--out", tmp_path)[0] == 0
    assert (tmp_path / "report.html").exists()
    assert sgd_gate(scaled_rate(1)).passed
    assert "cannot write the step summary" in caplog.text


@pytest.mark.parametrize("backend", ["inline", "module://not_installed.backend"])
def test_the_users_matplotlib_settings_change_nothing(backend, root, tmp_path):
    results = load_results(root / "tests/data/format1_validate.json")
    results = results.model_copy(update={"scenarios": results.scenarios[:1]})
    theorems.write_report(results, tmp_path / "plain", pdf=True)
    (tmp_path / "matplotlibrc").write_text(
        "text.usetex: True\ntext.color: white\nfigure.facecolor: black\nsavefig.bbox: tight"
    )
    words = ["report", "plain/results.json", "--out", "styled", "--pdf"]
    assert run(*words, cwd=tmp_path, env={"MPLBACKEND": backend}).returncode == 0
    for path in (tmp_path / "plain").rglob("*.*"):
        twin = tmp_path / "styled" / path.relative_to(tmp_path / "plain")
        assert twin.read_bytes() == path.read_bytes(), path.name


def test_numpy_set_to_raise_changes_nothing(scenario_file):
    scenario, law = theorems.load_scenario(scenario_file), theorems.Stable(1.57, 1)
    x = np.array([-1e300, -40, 0, 1e-310, 1e300])

    def everything():
        sample = law.rvs(2000, rng=0)
        methods = ("pdf", "logpdf", "cdf", "sf", "logcdf", "logsf")
        return [
            *(getattr(law, name)(x).tolist() for name in methods),
            law.isf([1e-300, 0.5]).tolist(),
            theorems.simulate(scenario, 0).iterates.tolist(),
            theorems.ks_test(3 * sample, law).pvalue,
            repr(theorems.tail_index(sample)),
            repr(theorems.fit_stable(sample)),
            repr(theorems.iterate_limit.limit_law(theorems.load_scenario("stable-2d"))),
            str(theorems.validate(scenario, 0)),
        ]

    with np.errstate(all="raise"):
        strict = everything()
        assert np.geterr()["under"] == "raise"
    assert strict == everything()


def test_the_stable_law_without_numba():
    script = "from theorems import Stable as S; s = S(1.5, 1); print(*s.sf([-99, 0, 1e99]))"
    script += "; print(*s.rvs(2, 0))"
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment)
    law = theorems.Stable(1.5, 1)
    expected = [*law.sf([-99, 0, 1e99]), *law.rvs(2, 0)]
    assert list(map(float, printed.split())) == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_damaged_numba_cache_is_replaced(tmp_path):
    (tmp_path / "kernel.py").write_text(
        "from theorems.compiled import compiled\n@compiled\ndef twice(x): return 2 * x\n"
    )
    script = """
import importlib, pathlib, kernel
def call():
    twice = importlib.reload(kernel).twice
    print(twice(2), len(twice.stats.cache_hits))
call()
for pattern, content in (("*.nbi", b""), ("*.nbc", b""), ("*.nb?", b"rubbish")):
    for path in pathlib.Path().rglob(pattern):
        path.write_bytes(content)
    call()
call()
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    printed = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
    )
    assert printed.splitlines() == ["4 0"] * 4 + ["4 1"]


def test_blocks_are_never_stored_for_a_users_class(scenario_file, tmp_path):
    scenario = theorems.load_scenario(scenario_file).replace(noise=Gaussian(), replicates=100)
    parts = {name: part for name, part in scenario if hasattr(type(part), "model_fields")}
    for name in parts.keys() - {"learning_rate", "batch"}:
        theirs = type("Theirs", (type(parts[name]),), {"__module__": "theirs"})(**dict(parts[name]))
        theorems.simulate(scenario.replace(**{name: theirs}), 0, store=tmp_path / "store")
        assert not (tmp_path / "store").exists(), name
    theorems.simulate(scenario, 0, store=tmp_path / "store")
    assert len(list(tmp_path.glob("store/*"))) == 1


@pytest.mark.skipif(os.name != "posix", reason="runs a bash script")
@pytest.mark.parametrize(
    ("ci", "user", "installs"),
    [("", 0, False), ("", 501, False), ("true", 501, False), ("true", 0, True)],
)
def test_the_ci_script_installs_packages_only_as_root_in_ci(ci, user, installs, root, tmp_path):
    fakes = {"id": f"echo {user}", "python3": "exit 9"}
    fakes |= {name: f'echo {name} "$@"' for name in ("sudo", "apt-get")}
    for name, body in fakes.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    for name in ("dirname", "mktemp", "rm"):
        (tmp_path / name).symlink_to(shutil.which(name))
    done = subprocess.run(
        [shutil.which("bash"), root / ".ci/run"],
        env={"PATH": str(tmp_path), "CI": ci},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 9
    assert ("apt-get" in done.stdout, "sudo" in done.stdout) == (installs, False)
