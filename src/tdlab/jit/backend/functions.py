"""The passes through which tdlab's methods and users' functions are compiled."""

import inspect
import re
from functools import cache
from types import CellType, FunctionType
from typing import Any

import numpy as np
from numba import njit
from numba.core import compiler, errors, typed_passes, untyped_passes
from numba.core.compiler_machinery import register_pass

from tdlab.jit import bytecode
from tdlab.jit.backend import rewriting
from tdlab.jit.backend.generators import with_lists_for_generators
from tdlab.jit.backend.guards import GuardedLower
from tdlab.jit.backend.part_types import PartType
from tdlab.jit.backend.pipeline import OPTIONS
from tdlab.jit.user_code import report_on

_LARGEST_INLINED = 400_000  # characters of IR, with all that it inlines itself
_INLINED = {"forceinline": True, "no_cpython_wrapper": True, "boundscheck": True, **OPTIONS}


@cache
def own_dispatcher(function: FunctionType) -> Any:
    return njit(pipeline_class=_OwnCompiler, **_INLINED)(function)


@cache
def user_dispatcher(reads: PartType) -> Any:
    """A copy of a user's function that has no values of its own: it takes `reads` first."""
    assert reads.shape.code is not None
    code, _, defaults, *_ = reads.shape.code
    names = {name.partition(".")[0] for name in reads.fields}
    namespace: dict[str, Any] = {"__name__": __name__, **dict.fromkeys(names, rewriting.READ)}
    # Numba builds `np.array([... for ...])` with no list only where it can see the module.
    for name, field in reads.fields.items():
        if (
            name.endswith(".array")
            and name.count(".") == 1
            and getattr(field.kind, "value", None) is np.array
        ):
            namespace[name.partition(".")[0]] = np
    cells = tuple(CellType(rewriting.READ) for _ in code.co_freevars)
    twin: Any = FunctionType(with_lists_for_generators(code), namespace, code.co_name, None, cells)
    kinds = inspect.Parameter
    parameters = [kinds("tdlab_reads", kinds.POSITIONAL_OR_KEYWORD)]
    for each in inspect.signature(twin).parameters.values():
        starred = each.kind in (kinds.VAR_POSITIONAL, kinds.VAR_KEYWORD)
        default = None if each.name in defaults else kinds.empty  # its value is among the reads
        kind = each.kind if starred else kinds.POSITIONAL_OR_KEYWORD
        parameters.append(kinds(each.name, kind, default=default))
    twin.__signature__ = inspect.Signature(parameters, __validate_parameters__=False)
    return njit(pipeline_class=_UserCompiler, **_INLINED)(twin)


class _Lower(GuardedLower):
    def post_lower(self) -> None:
        """Inlining a large function at each of its calls gains nothing, and takes minutes."""
        super().post_lower()
        if len(str(self.function)) + self.library.size_of_callees() > _LARGEST_INLINED:
            self.function.attributes.discard("alwaysinline")
            self.function.attributes.add("noinline")
            self.library.inlined = False


@register_pass(mutates_CFG=True, analysis_only=False)
class _GuardedLowering(typed_passes.NativeLowering):
    _name = "tdlab_guarded_lowering"

    @property
    def lowering_class(self) -> type:
        return _Lower


class _OwnCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        if "super" in bytecode.words(self.state.func_id.code):
            passes.add_pass_after(rewriting.RewriteSuper, untyped_passes.InlineClosureLikes)
        passes.finalize()
        return [passes]


class _UserCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(rewriting.RewriteUserCode, untyped_passes.InlineClosureLikes)
        passes.passes = [
            (_GuardedLowering if each is typed_passes.NativeLowering else each, description)
            for each, description in passes.passes
        ]
        passes.finalize()
        return [passes]

    def compile_extra(self, function: FunctionType) -> Any:
        try:
            return super().compile_extra(function)  # type: ignore[no-untyped-call]
        except Exception as failure:  # odd code can break Numba in any way
            code, where = function.__code__, getattr(failure, "loc", None)
            here = getattr(where, "filename", None) == code.co_filename
            line = where.line if where and here else _line_in_text(failure, code.co_filename)
            raise errors.TypingError(report_on(failure, code, line)) from failure


def _line_in_text(failure: Exception, filename: str) -> int | None:
    found = re.search(rf'{re.escape(filename)}(?:", line | \()(\d+)', str(failure))
    return int(found[1]) if found else None
