"""A column's codes and cells spell the column, whichever way they were found."""

import numpy as np
import pytest

from tdlab.files import coding, digits

ROWS = 120_000
ODD_CELLS = ["", "0", "00", "007", "-1", "+1", "1.0", "1e3", " 1", "1 ", "\t1", "1:", "/", "é", "A"]


def spelled(column):
    codes, cells = coding.coded(column)
    assert len(set(cells.tolist())) == len(cells) == len(np.unique(codes[codes >= 0]))
    return np.append(cells.astype(str), "")[codes].tolist()


@pytest.mark.parametrize("odd", [*ODD_CELLS, "9999999"])
@pytest.mark.parametrize("row", [0, ROWS - 1])
def test_one_odd_cell_among_many_integers(odd, row):
    texts = [str(number) for number in range(1, ROWS + 1)]
    texts[row] = odd
    assert spelled(np.array([text.encode() for text in texts], "S8")) == texts


@pytest.mark.parametrize("length", range(1, 9))
def test_eight_bytes_at_once(length):
    numbers = np.random.default_rng(0).integers(10 ** (length - 1), 10**length, 1_000)
    found = np.empty(1_000, np.int32)
    assert not digits._read_digits(numbers.astype("S8").view("<u8"), found)
    assert found.tolist() == numbers.tolist()


def test_no_byte_but_a_digit_passes_for_one():
    for byte in range(1, 256):
        for cell in (b"%c", b"%c1", b"1%c", b"1234567%c"):
            words = np.array([cell % byte], "S8").view("<u8")
            plain = (cell % byte).isdigit() and cell % byte != b"01"
            assert digits._read_digits(words, np.empty(1, np.int32)) != plain


@pytest.mark.parametrize("width", [16, 32])
def test_long_cells(width):
    random = np.random.default_rng(0)
    texts = ["".join(random.choice(["a", "b"], random.integers(width))) for _ in range(3_000)]
    assert spelled(np.array(texts, f"S{width}")) == texts


def test_long_cells_whose_hashes_clash(monkeypatch):
    monkeypatch.setattr(coding, "_SCRAMBLE", 1)  # the hash is then the sum of the two words
    texts = [b"1\0\0\0\0\0\0\0" + b"2", b"2\0\0\0\0\0\0\0" + b"1"]
    assert coding.coded(np.array(texts, "S16")).codes.tolist() == [0, 1]


@pytest.mark.parametrize(
    "numbers", [[2, 0, 1, 0], [5, 1, 1, 3, 1, 1], [-2, 0, -2], [2**62, -(2**63)]]
)
def test_integers_from_a_frame(numbers):
    assert spelled(np.array(numbers)) == list(map(str, numbers))
