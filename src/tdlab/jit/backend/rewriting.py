"""Rewrites of Numba's IR, before types are known, that let ordinary Python compile."""

import operator
import sys
from collections.abc import Hashable, Iterator
from types import CodeType
from typing import Any

import numpy as np
from numba.core import byteflow, interpreter, ir, ir_utils, types
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError

from tdlab.jit import bytecode, shapes
from tdlab.jit.backend import conversions, draws, unbound
from tdlab.jit.user_code import refusal

READ = object()  # what a copy of a user's function sees in place of each value that it reads
_READ_LISTS = np.array, np.asarray, np.append, np.dot, np.sum, np.mean, min, max, sum, any, all
_AS_DTYPE = {int: np.int64, float: np.float64, bool: np.bool_}


class _Function:
    """A function's IR, with the definition of each variable that is assigned just once."""

    def __init__(self, func_ir: Any) -> None:
        self.ir = func_ir
        self.refresh()

    def refresh(self) -> None:
        self.ir._definitions = ir_utils.build_definitions(self.ir.blocks)

    def assignments(self) -> Iterator[tuple[Any, Any]]:
        for block in self.ir.blocks.values():
            for statement in list(block.find_insts(ir.Assign)):
                yield block, statement

    def definition(self, value: Any) -> Any:
        if not isinstance(value, ir.Var):
            return value
        return ir_utils.guard(ir_utils.get_definition, self.ir, value)

    def global_value(self, value: Any) -> Any:
        found = self.definition(value)
        return found.value if isinstance(found, ir.Global | ir.FreeVar) else None

    def argument(self, index: int) -> Any:
        """A new variable that holds an argument, since Numba may have dropped an unused one."""
        block = self.ir.blocks[min(self.ir.blocks)]
        return self.insert(block, block.body[0], ir.Arg(self.ir.arg_names[index], index, block.loc))

    def insert(self, block: Any, before: Any, value: Any) -> Any:
        """A new variable that holds `value`."""
        variable = block.scope.redefine("$tdlab", before.loc)
        at = next(at for at, statement in enumerate(block.body) if statement is before)
        block.body.insert(at, ir.Assign(value, variable, before.loc))
        return variable

    def call(self, block: Any, before: Any, function: Any, *arguments: Any) -> Any:
        callee = self.insert(block, before, ir.Global(function.__name__, function, before.loc))
        return ir.Expr.call(callee, list(arguments), (), before.loc)


def _is(value: Any, *operations: str) -> bool:
    return isinstance(value, ir.Expr) and value.op in operations


def _rewrite_super(function: _Function, owner: type | None, self_index: int) -> None:
    """`super().step` becomes an attribute of self, with a name that `members.py` understands."""

    def is_class(value: Any) -> bool:
        return isinstance(value, ir.FreeVar) and value.name == "__class__"

    def is_super(value: Any) -> bool:
        found = function.definition(value)
        return _is(found, "call") and function.global_value(found.func) is super

    this = function.argument(self_index)
    changes: list[tuple[Any, Any]] = []
    for _, it in function.assignments():
        if _is(it.value, "getattr") and is_super(it.value.value):
            name = f"{it.value.attr}^{id(owner)}"
            changes.append((it, ir.Expr.getattr(this, name, it.loc)))
        elif is_super(it.value) or function.global_value(it.value) is super or is_class(it.value):
            changes.append((it, ir.Const(None, it.loc)))
    for statement, value in changes:
        statement.value = value
    function.refresh()


def _rewrite_reads(function: _Function, reads: Any, arguments: Any) -> None:
    """Each value from outside becomes a constant, or a field of the hidden first argument."""
    holder = function.argument(0)

    def leads_on(name: str) -> bool:
        """Whether this is a module or a class, on the way to a value."""
        return any(other.startswith(f"{name}.") for other in reads.fields)

    def path(value: Any) -> str | None:
        found = function.definition(value)
        if isinstance(found, ir.Global | ir.FreeVar):
            ours = found.value is READ or (
                found.value is np and f"{found.name}.array" in reads.fields
            )
            return found.name if ours else None
        if _is(found, "getattr") and (start := path(found.value)):
            return f"{start}.{found.attr}"
        return None

    changes: list[tuple[Any, Any]] = []
    for _, it in function.assignments():
        value, name = it.value, None if isinstance(it.value, ir.Var) else path(it.value)
        if isinstance(value, ir.Arg) and isinstance(arguments[value.index], types.Omitted):
            name = shapes.default_field(value.name)
        if field := reads.fields.get(name):
            if isinstance(field.kind, shapes.Refused):
                raise TypingError(refusal(f"{name} {field.kind.reason}."), it.loc)
            if isinstance(field.kind, shapes.Fixed):
                changes.append((it, ir.Global(name, field.kind.value, it.loc)))
            else:
                changes.append((it, ir.Expr.getattr(holder, name, it.loc)))
        elif name and function.global_value(value) is not np and leads_on(name):
            changes.append((it, ir.Const(None, it.loc)))
    for statement, value in changes:
        statement.value = value
    function.refresh()


def _rewrite_calls(function: _Function) -> None:
    """Use tdlab's version of a function where Numba's falls short of Python's."""
    for block, it in function.assignments():
        if _is(it.value, "call"):
            _rewrite_call(function, block, it)
        elif _is(it.value, "binop") and it.value.fn is operator.matmul:
            dot = conversions.SUBSTITUTES[operator.matmul, 2]
            it.value = function.call(block, it, dot, it.value.lhs, it.value.rhs)
        elif _is(it.value, "getattr") and it.value.attr == "integers":
            it.value.attr = draws.INTEGERS
    function.refresh()


def _rewrite_call(function: _Function, block: Any, statement: Any) -> None:
    call, callee = statement.value, function.global_value(statement.value.func)

    def constant(name: str, value: Any) -> Any:
        return function.insert(block, statement, ir.Global(name, value, statement.loc))

    def as_dtype(variable: Any) -> Any:
        """Numba takes `int` for a dtype in only some functions."""
        found = function.global_value(variable)
        dtype = _AS_DTYPE.get(found) if isinstance(found, type) else None
        return constant("dtype", dtype) if dtype else variable

    plain = isinstance(callee, Hashable) and not (call.kws or call.vararg)
    if substitute := plain and conversions.SUBSTITUTES.get((callee, len(call.args))):
        original = function.ir._definitions[call.func.name][0]
        if call.func.is_temp and isinstance(original, ir.Global):
            original.value = None  # Numba may have no type for it
        call.func = constant(callee.__name__, substitute)
    if callee is not isinstance:
        call.args = list(map(as_dtype, call.args))
        call.kws = [(name, as_dtype(variable)) for name, variable in call.kws]


def _rewrite_lists(function: _Function) -> None:
    """A list that is written out only to be read becomes a tuple, which needs no memory."""
    users: dict[str, list[Any]] = {}
    for block in function.ir.blocks.values():
        for statement in block.body:
            read = statement.value if isinstance(statement, ir.Assign) else statement
            for variable in (
                [read] if isinstance(read, ir.Var) else getattr(read, "list_vars", list)()
            ):
                users.setdefault(variable.name, []).append(statement)

    def is_only_read(variable: Any, *, nested: bool) -> bool:
        found: list[Any] = users.get(variable.name) or [None]
        statement, *others = found
        use: Any = statement.value if isinstance(statement, ir.Assign) and not others else None
        if _is(use, "build_list", "build_tuple"):
            return is_only_read(statement.target, nested=True)
        if not _is(use, "call"):
            return not nested and _is(use, "getiter", "getitem") and use.value.name == variable.name
        callee, method = function.global_value(use.func), function.definition(use.func)
        draws_from_it = _is(method, "getattr") and method.attr in (
            "choice",
            "multinomial",
            "dirichlet",
        )
        reads_it = draws_from_it or any(callee is it for it in _READ_LISTS)
        return callee is np.concatenate or (reads_it and not nested)

    for block, it in function.assignments():
        if _is(it.value, "build_list") and it.value.items:
            inner = map(function.definition, it.value.items)
            nested = any(
                _is(each, "build_list", "build_tuple")
                or (isinstance(each, ir.Const) and isinstance(each.value, tuple))
                for each in inner
            )
            if is_only_read(it.target, nested=nested):
                items = function.insert(block, it, ir.Expr.build_tuple(it.value.items, it.loc))
                it.value = function.call(block, it, conversions.uniform, items)
    function.refresh()


def _rewrite_negative_powers(function: _Function) -> None:
    """In `2 ** -n` the result is a float, which no rule of types alone can tell."""
    for block, it in function.assignments():
        if _is(it.value, "binop", "inplace_binop") and it.value.fn in (operator.pow, operator.ipow):
            power, exponent = it.value, function.definition(it.value.rhs)
            constant = exponent.value if isinstance(exponent, ir.Const | ir.Global) else None
            negated = _is(exponent, "unary") and exponent.fn is operator.neg
            if negated or (type(constant) is int and constant < 0):
                call = function.call(block, it, conversions.float_exponent, power.lhs, power.rhs)
                power.rhs = function.insert(block, it, call)
    function.refresh()


def _check_unbound_reads(function: _Function, code: CodeType) -> None:
    """A variable that may be read before it is set gets a flag that says whether it has been."""
    reads, flags = list(unbound.doubtful_reads(function.ir.blocks, code)), {}
    entry = function.ir.blocks[min(function.ir.blocks)]
    for name in dict.fromkeys(variable.name for *_, variable in reads):
        flags[name] = function.insert(entry, entry.body[0], ir.Const(False, entry.loc))
    for block, it in function.assignments():
        if flag := flags.get(it.target.name):
            at = next(at for at, statement in enumerate(block.body) if statement is it)
            block.body.insert(at + 1, ir.Assign(ir.Const(True, it.loc), flag, it.loc))
    for block, it, variable in reads:
        name = function.insert(block, it, ir.Const(variable.unversioned_name, it.loc))
        check = function.call(block, it, unbound.require_set, flags[variable.name], name)
        function.insert(block, it, check)
    function.refresh()


@register_pass(mutates_CFG=False, analysis_only=False)
class RewriteSuper(FunctionPass):
    _name = "tdlab_rewrite_super"

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    def run_pass(self, state: Any) -> bool:
        owner = bytecode.closed_over(state.func_id.func).get("__class__")
        _rewrite_super(_Function(state.func_ir), owner, 0)
        return True


@register_pass(mutates_CFG=False, analysis_only=False)
class RewriteUserCode(FunctionPass):
    _name = "tdlab_rewrite_user_code"

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    def run_pass(self, state: Any) -> bool:
        function, reads = _Function(state.func_ir), state.args[0]
        if reads.shape.code.owner:
            _rewrite_super(function, reads.shape.code.owner, 1)
        _rewrite_reads(function, reads, state.args)
        _rewrite_lists(function)
        _rewrite_calls(function)
        if not reads.shape.code.wraps:
            _rewrite_negative_powers(function)
        _check_unbound_reads(function, state.func_id.code)
        return True


def _trace_super(runner: Any, state: Any, instruction: Any) -> None:
    _, _, function = state.pop(), state.pop(), state.pop()
    proxy, result = state.make_temp(), state.make_temp()
    pushed = [result, state.make_null()] if instruction.arg & 1 else [result]
    for each in pushed if sys.version_info >= (3, 13) else pushed[::-1]:
        state.push(each)
    state.append(instruction, function=function, proxy=proxy, result=result)


def _interpret_super(reader: Any, instruction: Any, function: str, proxy: str, result: str) -> None:
    reader.store(ir.Expr.call(reader.get(function), (), (), reader.loc), proxy)
    name = reader.code_names[instruction.arg >> 2]
    reader.store(ir.Expr.getattr(reader.get(proxy), name, reader.loc), result)


# From Python 3.12, `super().name` is one instruction, which Numba does not know. Read it as before.
if not hasattr(byteflow.TraceRunner, "op_LOAD_SUPER_ATTR"):
    byteflow.TraceRunner.op_LOAD_SUPER_ATTR = _trace_super  # type: ignore[attr-defined]
    interpreter.Interpreter.op_LOAD_SUPER_ATTR = _interpret_super  # type: ignore[attr-defined]
