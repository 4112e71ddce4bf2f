"""Everything that reaches into Numba."""
