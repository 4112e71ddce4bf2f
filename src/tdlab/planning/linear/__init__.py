"""Solvers of one policy's linear equations."""
