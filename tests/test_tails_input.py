import numpy as np
import pytest

import theorems
from theorems import InputError, Stable
from theorems.tails.reading import read_data

LAW = Stable(1.5)
CALLS = {
    "fit_stable": lambda x: theorems.fit_stable(x).law,
    "tail_index": theorems.tail_index,
    "ks_test": lambda x: theorems.ks_test(x, LAW),
    "ad_test": lambda x: theorems.ad_test(x, LAW),
    "analyse_tail": lambda x: theorems.analyse_tail(x, rng=0).as_dict(),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("filler", [-9999.0, np.nan])
def test_masked_values_are_left_out(name, filler):
    x, hidden = LAW.rvs(300, rng=0), np.arange(300) % 5 == 0
    masked = np.ma.array(np.where(hidden, filler, x), mask=hidden)
    assert CALLS[name](masked) == CALLS[name](x[~hidden])


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("data", [["a"] * 99, np.arange(99) * 1j, [[1, 2], [3]], {"a": 1}])
def test_what_is_not_real_numbers_is_refused(name, data):
    with pytest.raises(InputError, match="real numbers"):
        CALLS[name](data)


@pytest.mark.parametrize("k", [10.5, "10", np.nan])
@pytest.mark.parametrize("call", [theorems.tail_index, theorems.analyse_tail])
def test_k_must_be_an_integer(call, k):
    with pytest.raises(InputError, match="must be an integer"):
        call(LAW.rvs(100, rng=0), k)


def test_every_digit_of_a_long_number_is_read(tmp_path):
    cells = ["0.000000000000000012345", "0.1234567890123456789", "123456789012345678901234.5"]
    (path := tmp_path / "data.csv").write_text("\n".join(cells))
    assert read_data(path).values.tolist() == [1.2345e-17, 0.12345678901234568, float(cells[2])]
