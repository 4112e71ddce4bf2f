"""The long-run average reward per step, for any finite model: periodic and multichain ones too.

A policy's gain g(s) is its average reward per step from state s. Its bias h(s) is the expected
total of R - g over all steps, so that g + h = r + P h, and h averages to 0 in the long run.

`process` turns endings into restarts. `evaluation` finds one policy's gain and bias with the
solvers in `poisson`, and proves bounds on both. `optimum` improves policies, and proves that none
is better. `relative` is the fast way to get close, and `components` handles gains that differ.
`named` runs a method that the user names, and `answers` turns all this into results.
"""
