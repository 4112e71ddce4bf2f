"""A function's source as a syntax tree that reads the same under every version of Python."""

import __future__

import ast
import linecache
import warnings
from functools import lru_cache
from types import CodeType
from typing import Any

from tdlab.jit.bytecode import instructions, nested

_Definition = ast.FunctionDef | ast.Lambda
_NO_EFFECT = "annotation", "returns", "type_comment", "type_params", "kind", "ctx"


def syntax(code: CodeType, namespace: dict[str, Any]) -> Any:
    """The function's parameters and body, without comments, docstrings or annotations.

    None if there is no source that compiles to this very code: the file may have been edited.
    """
    text = "".join(linecache.getlines(code.co_filename, namespace))
    if (found := _syntax(code, text)) is None:  # the lines in memory may be the stale ones
        linecache.checkcache(code.co_filename)
        found = _syntax(code, "".join(linecache.getlines(code.co_filename, namespace)))
    return found


@lru_cache(maxsize=1024)
def _syntax(code: CodeType, text: str) -> Any:
    flags, wanted = code.co_flags & __future__.annotations.compiler_flag, instructions(code)
    for alone in False, True:
        for tree, codes in _compiled(text, flags, alone):
            for twin in codes:
                if twin.co_name == code.co_name and instructions(twin) == wanted:
                    node = _definition(tree, twin)
                    return node and _normalised([_parameters(node.args), node.body])
    return None


@lru_cache(maxsize=16)
def _compiled(text: str, flags: int, alone: bool) -> list[tuple[ast.Module, list[CodeType]]]:
    """A notebook compiles each statement `alone`, which gives other bytecode than a module does."""
    with warnings.catch_warnings(action="ignore"):
        try:
            whole = ast.parse(text)
            lambdas = (node for node in ast.walk(whole) if isinstance(node, ast.Lambda))
            for number, node in enumerate(lambdas, 1):  # tells apart those on one line
                ast.increment_lineno(node, number * (text.count("\n") + 2) - node.lineno)
            trees = [ast.Module([each], []) for each in whole.body] if alone else [whole]
            return [(it, list(nested(compile(it, "", "exec", flags, True)))) for it in trees]
        except (SyntaxError, ValueError):
            return []


def _definition(tree: ast.Module, code: CodeType) -> _Definition | None:
    for node in ast.walk(tree):
        if isinstance(node, _Definition):
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
            if (getattr(node, "name", "<lambda>"), first) == (code.co_name, code.co_firstlineno):
                return node
    return None


def _parameters(arguments: ast.arguments) -> list[Any]:
    """Defaults are left out, since their values count in place of their text."""
    positional = arguments.posonlyargs + arguments.args
    return [positional, arguments.vararg, arguments.kwonlyargs, arguments.kwarg]


def _normalised(node: Any) -> Any:
    if isinstance(node, list):
        return [_normalised(each) for each in node if not _is_docstring(each)]
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):  # some versions pad an f-string with empty pieces
        return ["f", *(_normalised(it) for it in node.values if getattr(it, "value", 0) != "")]
    if isinstance(node, ast.AST):
        fields = [(name, value) for name, value in ast.iter_fields(node) if name not in _NO_EFFECT]
        return type(node).__name__, [(k, _normalised(v)) for k, v in fields if v not in (None, [])]
    return node


def _is_docstring(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
