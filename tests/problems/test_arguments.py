import pytest

import tdlab
from tdlab.problems.arguments import check_arguments


class Shop:
    def __init__(self, is_open: bool | None = None, price: "float" = 1, mode="day", verbose=0):
        pass


class Branch(Shop):
    def __init__(self, size: int | str = 3, wet=True, **arguments):
        pass


@pytest.mark.parametrize(
    "arguments",
    [
        {"is_open": False, "wet": 0, "verbose": True},
        {"is_open": None, "price": 3, "mode": "off"},
        {"size": "large", "unknown": "no"},
    ],
)
def test_arguments_of_the_right_kind_pass(arguments):
    assert check_arguments(Branch, arguments) is None


@pytest.mark.parametrize(
    ("name", "value", "due"),
    [
        ("wet", "no", "true or false"),
        ("wet", 0.5, "true or false"),
        ("is_open", "", "true or false"),
        ("price", "3", "a number"),
        ("price", True, "a number"),
        ("verbose", "no", "a number"),
        ("mode", False, "text"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_refused(name, value, due):
    with pytest.raises(tdlab.Error, match=f"{name} must be {due}"):
        check_arguments(Branch, {name: value})
