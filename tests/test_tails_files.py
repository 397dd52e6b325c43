import json

import numpy as np
import pandas as pd
import pytest

from theorems import InputError
from theorems.tails.reading import read_data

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
    assert read_data(path).values.tolist() == VALUES


def test_unusable_cells_are_counted(tmp_path):
    foot = "19,\n20,NA\n21,inf\n22,oops\n23,#DIV/0!\n24,5\n"
    (path := tmp_path / "data.csv").write_text(table("step,noise\n", lambda k, x: f"{k},{x}", foot))
    found = read_data(path, "NOISE")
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
        read_data(path)


def test_npy_files(tmp_path):
    path = tmp_path / "data.npy"
    np.save(path, np.array([[1, 2], [3, np.nan], [5, 6]], dtype=np.float32))
    assert read_data(path, "2").values.tolist() == [2, 6]
    np.save(path, np.column_stack([np.arange(18), VALUES, VALUES]))
    with pytest.raises(InputError, match="2 numeric columns"):
        read_data(path)
    np.save(path, matrix := np.reshape(VALUES, (6, 3)))
    assert read_data(path).values.tolist() == matrix.tolist()
    np.save(path, np.array([{}], dtype=object))
    with pytest.raises(InputError, match="npy array of numbers"):
        read_data(path)


RECORDS = [{"step": k + 1, "run": "a", "ok": True, "noise": x} for k, x in enumerate(VALUES)]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps(RECORDS)),
        ("a.JSON", "\ufeff" + json.dumps(RECORDS, indent=2).replace("\n", "\r\n")),
        ("a.json", json.dumps({"best_metric": None, "epoch": 3.0, "log_history": RECORDS})),
        ("a.json", json.dumps(VALUES)),
        ("a.json", json.dumps({"noise": VALUES, "step": list(range(18))})),
        ("a.json", json.dumps([[k, x] for k, x in enumerate(VALUES)])),
        ("a.json", json.dumps([{"train": {"noise": str(x)}} for x in VALUES])),
        ("a.jsonl", LINES),
        ("a.ndjson", LINES.replace("\n", "\r\n\r\n")),
    ],
)
def test_json(name, text, tmp_path):
    (path := tmp_path / name).write_bytes(text.encode())
    assert read_data(path).values.tolist() == VALUES


def test_a_trainer_log_has_records_without_the_column(tmp_path):
    others = [{"step": 18, "eval_loss": 0.5}, {"noise": float("nan")}, {"noise": float("inf")}]
    (path := tmp_path / "trainer_state.json").write_text(
        json.dumps({"log_history": RECORDS + others})
    )
    found = read_data(path, "noise")
    assert (found.values.tolist(), found.skipped) == (VALUES, {"missing": 2, "infinite": 1})
    with pytest.raises(InputError, match="'noise', 'eval_loss'"):
        read_data(path)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", LINES, r"name it \.jsonl"),
        ("a.json", json.dumps(RECORDS)[:-9], "not valid JSON"),
        ("a.json", json.dumps({"train": RECORDS, "eval": RECORDS}), "'train', 'eval'"),
        ("a.json", '{"loss": 1.5}', "no list of records"),
        ("a.json", "[" * 10**6, "nested too deeply"),
        ("a.jsonl", LINES + '{"step": 19, "no', "line 19: not valid JSON"),
    ],
    ids=range(6),
)
def test_bad_json_gets_its_cause(name, text, cause, tmp_path):
    (path := tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        read_data(path)


def test_parquet(need, tmp_path):
    need("pyarrow")
    frame = pd.DataFrame([*RECORDS, {"step": 19}])
    frame.to_parquet(path := tmp_path / "a.parquet", row_group_size=5)
    found = read_data(path)
    assert (found.name, found.values.tolist(), found.skipped) == ("noise", VALUES, {"missing": 1})
    with pytest.raises(InputError, match=r"'run' holds .*string"):
        read_data(path, "run")
    path.write_text("1.5\n2.5\n" * 9)
    with pytest.raises(InputError, match="not a Parquet file"):
        read_data(path)


def tally(tmp_path, header, values):
    counts = [1 + 900 // k**2 for k in range(1, len(values) + 1)]
    rows = "".join(f"{value},{count}\n" for value, count in zip(values, counts, strict=True))
    (path := tmp_path / "tally.csv").write_text(header + rows)
    return path, sorted(np.repeat(values, counts).tolist())


@pytest.mark.parametrize("header", ["value,count\n", "size,how many\n", ",tokens\n", ""])
@pytest.mark.parametrize("values", [range(1, 31), [k**2 for k in range(30)], np.arange(30) / 4])
def test_a_table_of_counts_is_never_misread(header, values, tmp_path):
    path, expected = tally(tmp_path, header, list(values))
    for column in (None, "1"):
        with pytest.raises(InputError, match="--counts"):
            read_data(path, column, ".")
        assert read_data(path, column, ".", counts="2").values.tolist() == expected
    assert read_data(path, "1", ".", counts="none").values.tolist() == list(values)
    assert read_data(path, "2", ".").values[0] == 901


def test_whole_numbers_by_step_are_data(tmp_path):
    assert read_data(tally(tmp_path, "global_step,tokens\n", range(30))[0]).values.size == 30


@pytest.mark.parametrize("count", ["-1", "0.5", "1e30"])
def test_counts_must_count(count, tmp_path):
    (path := tmp_path / "tally.csv").write_text(f"value,count\n1.5,3\n2.5,{count}\n")
    with pytest.raises(InputError, match=r"counts (must|add up)"):
        read_data(path, counts="count")


def test_huge_counts_are_thinned_in_proportion(tmp_path):
    (path := tmp_path / "tally.csv").write_text("value,count\n1.5,3e12\n2.5,1e12\n")
    found = read_data(path, counts="count")
    assert found.values.mean() == pytest.approx(1.75, abs=1e-3)
    assert found.values.size + sum(found.skipped.values()) == 4 * 10**12


def test_gradients_in_text_lose_their_index_and_labels(tmp_path):
    matrix = np.reshape(VALUES, (6, 3))
    frame = pd.DataFrame(matrix, columns=list("abc")).assign(label=[3, 1, 4, 1, 5, 9])
    frame.to_csv(path := tmp_path / "gradients.csv")
    found = read_data(path, gradients=True)
    assert found.values.tolist() == matrix.tolist()
    assert found.skipped == {"columns of whole numbers": 2}


@pytest.mark.parametrize("suffix", [".parquet", ".json", ".jsonl"])
def test_gradients_in_a_list_column(suffix, need, tmp_path):
    rows = np.random.default_rng(0).normal(size=(60, 3))
    records = [{"label": k % 7, "loss": k / 7, "grad": row} for k, row in enumerate(rows.tolist())]
    path = tmp_path / f"gradients{suffix}"

    def save(records):
        if suffix == ".parquet":
            need("pyarrow")
            from pyarrow import Table, parquet

            parquet.write_table(Table.from_pylist(records), path)
        else:
            lines = "\n".join(map(json.dumps, records))
            path.write_text(json.dumps(records) if suffix == ".json" else lines)

    save(records)
    assert read_data(path, gradients=True).values.tolist() == rows.tolist()
    assert read_data(path, "loss", counts="none").values.shape == (60,)
    with pytest.raises(InputError, match="'grad' holds lists"):
        read_data(path)
    save([each | {"input": [[0.5, 1.5], [2.5, 3.5]]} for each in records])
    assert read_data(path, "grad", gradients=True).values.tolist() == rows.tolist()
    assert read_data(path, "input", gradients=True).values.shape == (60, 4)
    with pytest.raises(InputError, match="'grad', 'input'"):
        read_data(path, gradients=True)
    save([{"label": each["label"], "grad": str(each["grad"])} for each in records])
    with pytest.raises(InputError):
        read_data(path, gradients=True)


def test_negative_whole_numbers_are_labels_too(tmp_path):
    (path := tmp_path / "rows.csv").write_text("a,b,y\n0.5,1.5,1\n0.25,2.5,-1\n0.1,0.2,1\n")
    assert read_data(path, gradients=True).values.shape == (3, 2)


@pytest.mark.parametrize(
    ("text", "values"),
    [("0\n2.1\n1.9\n", [2.1, 1.9]), ("0\n507\n498\n", [507, 498]), ("0\n2.5\n0\n", [0, 2.5, 0])],
)
def test_the_header_of_an_unnamed_pandas_series(text, values, tmp_path):
    (path := tmp_path / "series.csv").write_text(text)
    assert read_data(path).values.tolist() == values


def test_numpys_commented_header_names_the_right_column(tmp_path):
    np.savetxt(path := tmp_path / "log.txt", np.c_[VALUES, np.abs(VALUES)], header="norm loss")
    assert read_data(path, "norm").values.tolist() == VALUES


@pytest.mark.parametrize(
    "text",
    [
        table("noise,loss\n", lambda k, x: f"{k},{x},0.5"),
        table('"noise" "loss"\n', lambda k, x: f'"{k}" {x} 0.5'),
        table("time noise loss\n", lambda k, x: f"2024-01-01 12:00:00 {x} 0.5", ""),
        table("train loss noise\n", lambda k, x: f"0.5 {x}"),
    ],
)
def test_a_header_that_does_not_fit_the_rows_names_no_column(text, tmp_path):
    (path := tmp_path / "data.csv").write_text(text)
    with pytest.raises(InputError, match="choose by number"):
        read_data(path, "noise")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table("noise,loss\n", lambda k, x: f"{x},0.5", "loss,noise\n0.5,7\n"), "second header"),
        (table("noise\n", lambda k, x: f"{x}", "1.2k\n"), "cannot read '1.2k'"),
        (table("", lambda k, x: f"norm:{x:7.2f}"), "line 3 has 1 cells"),
    ],
)
def test_rows_are_never_misread_or_dropped_for_their_size(text, message, tmp_path):
    (path := tmp_path / "data.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_data(path, "noise" if "noise" in text else None)


def test_a_repeated_header_and_every_spelling_of_overflow_are_counted(tmp_path):
    foot = "step,noise\n19,∞\n20,-1.#INF\n21,*****\n22,########\n23,5\n"
    text = table("step,noise\n", lambda k, x: f"{k},{x}", foot)
    (path := tmp_path / "data.csv").write_text(text, "utf-8")
    assert read_data(path, "noise").skipped == {"infinite": 4, "non-numeric": 1}
    path.write_text(table("noise\n", lambda k, x: f"{x}", "########\n5\n"))
    assert read_data(path).skipped == {"infinite": 1}
