"""Exact answers for a model: `solve` and `evaluate`.

Both turn the model into Bellman `equations`. At γ = 1 those may have many solutions or none, so
`reduction` (for the optimum) and `chains` (for one policy) first deal with the cycles to blame.
`optimum` then solves them: `refinement` alternates between `approximation`, which finds values
quickly, and `bounds`, which proves how accurate they are. `named` runs the book's algorithms, in
`iteration`, instead. `horizon` is backward induction, and `average` is the long-run average.
"""
