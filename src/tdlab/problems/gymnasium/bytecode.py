"""Small questions about compiled Python code."""

from types import CodeType


def names_in(code: CodeType) -> list[str]:
    """The globals and attributes that the code names, with those of the functions inside it."""
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return list(dict.fromkeys([*code.co_names, *(name for names in inner for name in names)]))
