"""Lowers users' code with a check wherever the machine's answer would differ from Python's.

A check that fails raises what Python would, or an OverflowError where Python's integers would grow
past 64 bits. Any failure leaves a note of its line.
"""

from tdlab.jit.backend.guards.assignments import AssignmentGuards
from tdlab.jit.backend.guards.calls import CallGuards
from tdlab.jit.backend.guards.loops import InterruptibleLoops


class GuardedLower(AssignmentGuards, CallGuards, InterruptibleLoops):
    """Numba's lowering to LLVM, with all the guards."""
