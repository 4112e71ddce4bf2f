"""Solvers of one policy's linear equations, (I − γP) v = r.

`systems` picks a method for `solve` and `evaluate`, which need every digit. `iterative` is for
`fit`, which needs only as many digits as a log's noise leaves meaningful.
"""
