"""Cheaper memory for the small arrays that users' code makes at every step.

Numba counts references with atomic instructions, in functions that the optimiser cannot see into.
A count is only ever touched by the one call that made it, so these plain versions take their place.
They inline, and an array that is only written and read back is then never allocated at all.
"""

from typing import Any

from llvmlite import binding as llvm

# The fields of a block are those of Numba's `MemInfo`: count, destructor, its argument, data, size
# and allocator. So Numba's own runtime can free a block too, as it must if Python is given one.
_RUNTIME = """
%block = type { i64, i8*, i8*, i8*, i64, i8* }
%allocator = type { i8*, i8*, void (i8*)*, i8* }
@tdlab_allocator = internal constant %allocator { i8* null, i8* null, void (i8*)* @free, i8* null }

declare noalias i8* @malloc(i64)
declare void @free(i8*)
declare void @NRT_MemInfo_call_dtor(i8*)

define i8* @NRT_MemInfo_alloc_aligned(i64 %size, i32 %alignment) alwaysinline {
  %total = add i64 %size, 48
  %negative = icmp slt i64 %size, 0
  %asked = select i1 %negative, i64 -1, i64 %total
  %memory = call i8* @malloc(i64 %asked)
  %failed = icmp eq i8* %memory, null
  br i1 %failed, label %done, label %fill
fill:
  %data = getelementptr i8, i8* %memory, i64 48
  %ours = bitcast %allocator* @tdlab_allocator to i8*
  %start = insertvalue %block { i64 1, i8* null, i8* null, i8* null, i64 0, i8* null }, i8* %data, 3
  %sized = insertvalue %block %start, i64 %size, 4
  %fields = insertvalue %block %sized, i8* %ours, 5
  %header = bitcast i8* %memory to %block*
  store %block %fields, %block* %header
  br label %done
done:
  ret i8* %memory
}

define void @NRT_incref(i8* %memory) alwaysinline {
  %none = icmp eq i8* %memory, null
  br i1 %none, label %done, label %count
count:
  %counter = bitcast i8* %memory to i64*
  %old = load i64, i64* %counter
  %new = add i64 %old, 1
  store i64 %new, i64* %counter
  br label %done
done:
  ret void
}

define void @NRT_decref(i8* %memory) alwaysinline {
  %none = icmp eq i8* %memory, null
  br i1 %none, label %done, label %count
count:
  %counter = bitcast i8* %memory to i64*
  %old = load i64, i64* %counter
  %new = sub i64 %old, 1
  store i64 %new, i64* %counter
  %last = icmp eq i64 %new, 0
  br i1 %last, label %release, label %done
release:
  %header = bitcast i8* %memory to %block*
  %field = getelementptr %block, %block* %header, i32 0, i32 5
  %allocator = load i8*, i8** %field
  %ours = bitcast %allocator* @tdlab_allocator to i8*
  %plain = icmp eq i8* %allocator, %ours
  br i1 %plain, label %by_us, label %by_numba
by_us:
  call void @free(i8* %memory)
  br label %done
by_numba:
  call void @NRT_MemInfo_call_dtor(i8* %memory)
  br label %done
done:
  ret void
}
"""


def replace_runtime(module: Any) -> None:
    """Put these definitions in the place of Numba's, in a module that holds a whole program."""
    runtime = llvm.parse_assembly(_RUNTIME)
    runtime.data_layout, runtime.triple = module.data_layout, module.triple
    module.link_in(runtime)
