"""Reading a variable that was never set fails in Python. Numba would read 0."""

import dis
from collections.abc import Iterator
from types import CodeType
from typing import Any

from numba.core import analysis, cgutils, ir, types
from numba.extending import intrinsic


@intrinsic(prefer_literal=True)
def require_set(typing: Any, is_set: Any, name: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        with cgutils.if_unlikely(builder, builder.not_(values[0])):
            message = f"{name.literal_value} is read before it is set"
            context.call_conv.return_user_exc(builder, UnboundLocalError, (message,))
        return context.get_dummy_value()

    return (types.none(types.boolean, name), lower) if isinstance(name, types.Literal) else None


def doubtful_reads(blocks: dict[int, Any], code: CodeType) -> Iterator[tuple[Any, Any, Any]]:
    """Each block, statement and variable where some path reads a variable that it has not set."""
    # From Python 3.12, a comprehension puts its variable aside first, whether it is set or not.
    aside = {it.argval for it in dis.get_instructions(code) if it.opname == "LOAD_FAST_AND_CLEAR"}
    names = set(code.co_varnames) - aside - set(code.co_cellvars)
    for label, surely in _surely_set(blocks).items():
        for statement in list(blocks[label].body):
            assigns = isinstance(statement, ir.Assign)
            read = statement.value if assigns else statement
            for it in [read] if isinstance(read, ir.Var) else getattr(read, "list_vars", list)():
                if it.name not in surely and it.unversioned_name in names:
                    yield blocks[label], statement, it
            if assigns:
                surely.add(statement.target.name)


def _surely_set(blocks: dict[int, Any]) -> dict[int, set[str]]:
    """For each block that can be reached, the variables that every path to it has set."""
    graph = analysis.compute_cfg_from_blocks(blocks)
    found: dict[int, set[str]] = {min(blocks): set()}
    waiting = [min(blocks)]
    while waiting:
        label = waiting.pop()
        after = found[label] | {it.target.name for it in blocks[label].find_insts(ir.Assign)}
        for following, _ in graph.successors(label):
            if (shared := found.get(following, after) & after) != found.get(following):
                found[following] = shared
                waiting.append(following)
    return found
