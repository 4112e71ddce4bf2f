"""A column's codes and distinct cells, put together, give the column back."""

import numpy as np
import pytest

from tdlab.files.coding import coded


def restored(column):
    codes, cells = coded(column)
    assert len(set(cells.tolist())) == len(cells) == len(np.unique(codes[codes >= 0]))
    return np.append(cells.astype(str), "")[codes].tolist()


@pytest.mark.parametrize(
    "odd",
    ["", " ", "0", "00", "007", "-1", "-0", "+1", "1.0", "1e3", " 1", "1 ", "1_0", "é", "9" * 20],
)
def test_one_odd_cell_among_integers(odd):
    texts = ["3", odd, "1", "3"]
    column = np.array([text.encode() for text in texts], "S24")
    assert restored(column) == [text.strip() for text in texts]


@pytest.mark.parametrize("width", [8, 16, 32])
def test_text_of_any_width(width):
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(["a", "b"], random.integers(width))) for _ in range(1_000)]
    assert restored(np.array(texts, f"S{width}")) == texts


@pytest.mark.parametrize(
    "numbers", [[2, 0, 1, 0], [5, 1, 1, 3, 1, 1], [-2, 0, -2], [2**62, -(2**63)]]
)
def test_integers_from_a_frame(numbers):
    assert restored(np.array(numbers)) == list(map(str, numbers))
