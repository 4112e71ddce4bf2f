"""Loops that look out for Ctrl-C once in a million rounds."""

from functools import cached_property
from typing import Any

from llvmlite import ir as llvm
from numba.core import analysis, cgutils, ir, types

from tdlab.jit import interrupts
from tdlab.jit.backend.guards.base import NotingLower
from tdlab.jit.backend.part_types import WORD, PartType

_ROUNDS_BETWEEN_POLLS = 2**20


class InterruptibleLoops(NotingLower):
    def pre_block(self, block: Any) -> None:
        super().pre_block(block)
        if any(self.blocks[header] is block for header in self._polled_loops):
            builder = self.builder
            rounds = builder.add(builder.load(self._rounds), WORD(1))
            builder.store(rounds, self._rounds)
            since_poll = builder.and_(rounds, WORD(_ROUNDS_BETWEEN_POLLS - 1))
            with (
                builder.if_then(builder.icmp_signed("==", since_poll, WORD(0)), likely=False),
                builder.if_then(builder.call(self._poll, []), likely=False),
            ):
                self.call_conv.return_exc(builder)

    @cached_property
    def _polled_loops(self) -> set[int]:
        """The first block of each loop, except plain passes over arrays, which may vectorise."""
        loops = analysis.compute_cfg_from_blocks(self.blocks).loops()

        def is_plain(header: int) -> bool:
            blocks = [self.blocks[label] for label in loops[header].body]
            is_for = any(self.blocks[header].find_exprs("iternext"))
            innermost = len(loops[header].body & loops.keys()) == 1
            indexes = any(
                any(it.find_exprs("getitem")) or any(it.find_insts(ir.SetItem)) for it in blocks
            )
            return is_for and innermost and indexes and not any(map(self._calls_out, blocks))

        return {header for header in loops if not is_plain(header)}

    def _calls_out(self, block: Any) -> bool:
        """Whether a block calls a method or a user's function, as opposed to `min` or the like."""
        callees = (self.typeof(call.func.name) for call in block.find_exprs("call"))
        return any(isinstance(it, types.BoundFunction | PartType) for it in callees)

    @cached_property
    def _rounds(self) -> Any:
        return cgutils.alloca_once(self.builder, WORD)  # which starts at zero

    @cached_property
    def _poll(self) -> Any:
        """A function that calls `interrupts.check`, and says whether that raised."""
        function = llvm.Function(self.module, llvm.FunctionType(cgutils.bool_t, []), "tdlab_poll")
        function.linkage = "linkonce_odr"
        for attribute in "noinline", "cold":
            function.attributes.add(attribute)
        builder = llvm.IRBuilder(function.append_basic_block())
        python = self.context.get_python_api(builder)
        gil = python.gil_ensure()
        check = python.unserialize(python.serialize_object(interrupts.check))
        with builder.if_then(cgutils.is_not_null(builder, check)):
            python.decref(python.call_function_objargs(check, ()))
            python.decref(check)
        raised = cgutils.is_not_null(builder, python.err_occurred())
        python.gil_release(gil)
        builder.ret(raised)
        return function
