import pytest

from tdlab.files.cells import number


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1/4", 0.25),
        ("12,5 %", 0.125),
        ("0,125", 0.125),
        ("−1.5e3", -1500),
        ("-.5", -0.5),
        ("20.5-", -20.5),
        ("０．７５", 0.75),
        ("1.234.567,5", 1234567.5),
        ("1 234,5 €", 1234.5),
        ("($1,200.00)", -1200),
    ],
)
def test_numbers_that_need_no_known_decimal_mark(text, value):
    assert number(text, ".,") == value


@pytest.mark.parametrize(
    "text", ["-", ".", "e5", "-e5", "1,2,3", "1 2", "1/2/3", "1_0", "5%%", "--1", "-1-"]
)
def test_text_that_is_no_number(text):
    with pytest.raises(ValueError, match="is not a number"):
        number(text, ".,")
