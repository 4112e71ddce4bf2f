"""Generator expressions, which Numba lacks, compile as list comprehensions."""

import dis
from inspect import CO_GENERATOR
from types import CodeType


def with_lists_for_generators(code: CodeType) -> CodeType:
    """The code with each generator expression turned into a list comprehension."""
    constants = [
        with_lists_for_generators(it) if isinstance(it, CodeType) else it for it in code.co_consts
    ]
    code = code.replace(co_consts=tuple(constants))
    if code.co_name != "<genexpr>":
        return code
    steps, patched, loops = list(dis.get_instructions(code)), bytearray(code.co_code), 0

    def put(step: dis.Instruction, name: str, argument: int = 0) -> None:
        patched[step.offset : step.offset + 2] = dis.opmap[name], argument

    for at, step in enumerate(steps):
        loops += step.opname == "FOR_ITER"
        if step.opname == "RETURN_GENERATOR":
            put(step, "BUILD_LIST")
            put(steps[at + 1], "NOP")
        elif step.opname == "YIELD_VALUE":
            put(step, "LIST_APPEND", loops + 1)
            put(steps[at + 1], "NOP")
            put(steps[at + 2], "NOP")
        elif step.opname == "RETURN_VALUE":
            put(steps[at - 1], "NOP")  # which loaded None
        elif step.opname == "RETURN_CONST":
            put(step, "RETURN_VALUE")
    flags = code.co_flags & ~CO_GENERATOR
    return code.replace(co_code=bytes(patched), co_flags=flags, co_exceptiontable=b"")
