"""What all the guards share: failing, and noting the line that failed."""

import dis
from functools import cached_property
from typing import Any

import numpy as np
from llvmlite import ir as llvm
from numba.core import cgutils, ir, lowering, types

from tdlab.jit import shapes
from tdlab.jit.backend.part_types import WORD, load
from tdlab.jit.user_code import failure_note

_NumbasLower: Any = lowering.Lower
_RAISES = ir.StaticRaise, ir.DynamicRaise, ir.Raise


class NotingLower(_NumbasLower):  # type: ignore[misc]
    @cached_property
    def reads(self) -> Any:
        """The type of the function's hidden first argument."""
        return self.fndesc.argtypes[0]

    @cached_property
    def wraps(self) -> bool:
        return bool(self.reads.shape.code.wraps)

    @cached_property
    def _catches(self) -> bool:
        return any(
            it.opname == "PUSH_EXC_INFO" for it in dis.get_instructions(self.reads.shape.code.code)
        )

    def lower_block(self, block: Any) -> None:
        try:
            super().lower_block(block)
        except Exception as failure:
            failure.loc = self.loc  # type: ignore[attr-defined]  # for the message's line
            raise

    def lower_inst(self, inst: Any) -> None:
        first, known = self.builder.block, len(self.function.blocks)
        self.guard_statement(inst)
        if isinstance(inst, ir.Return) and self._catches:
            self.builder.store(WORD(0), self._note_word(self.builder))  # it may have caught one
        super().lower_inst(inst)
        if not isinstance(inst, ir.Return):
            for block in first, *self.function.blocks[known:]:
                if isinstance(block.terminator, llvm.Ret):  # which can only be an error's
                    self._note_failure(block, raised=isinstance(inst, _RAISES))

    def guard_statement(self, inst: Any) -> None:
        """Add the checks that go before a statement."""

    def _note_failure(self, block: Any, *, raised: bool) -> None:
        """Leave this line's note before the block returns, unless a callee has left its own."""
        note = WORD(failure_note(self.reads.shape.code.code, self.loc.line, raised=raised))
        builder = llvm.IRBuilder(block)
        builder.position_before(block.terminator)
        word = self._note_word(builder)
        earlier = builder.load(word)
        is_first = builder.icmp_signed("==", earlier, WORD(0))
        builder.store(builder.select(is_first, note, earlier), word)

    def _note_word(self, builder: Any) -> Any:
        return load(self.context, builder, self.fnargs[0], self.reads.fields[shapes.FAILURE])

    def fail_if(self, condition: Any, error: type[Exception], message: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.call_conv.return_user_exc(self.builder, error, (message,))

    def require_fit(self, value: Any, of: Any, dtype: np.dtype[Any]) -> None:
        """Fail unless a number lies in the range of one of NumPy's integer types."""
        builder, limits = self.builder, np.iinfo(dtype)
        wide = self.context.cast(builder, value, of, types.int64)
        outside = builder.or_(
            builder.icmp_signed("<", wide, WORD(limits.min)),
            builder.icmp_signed(">", wide, WORD(min(limits.max, 2**63 - 1))),
        )
        way_out = "Make both sides np.uint64" if dtype == np.uint64 else "Use wider integers"
        self.fail_if(outside, OverflowError, f"the result does not fit in {dtype}. {way_out}")

    def type_of(self, variable: Any) -> Any:
        return types.unliteral(self.typeof(variable.name))

    def value_as(self, variable: Any, of: Any) -> Any:
        value = self.loadvar(variable.name)
        return self.context.cast(self.builder, value, self.typeof(variable.name), of)
