"""Exact answers for a model: `solve` and `evaluate`.

Both turn the model into `Equations`. At γ = 1, `reduction` (for the optimum) and `chains` (for one
policy) set aside the cycles that would leave them without a single solution. `optimum` then finds
it: `refinement` takes turns between `approximation`, which is fast, and `bounds`, which proves.
`named` runs the book's algorithms, in `iteration`, instead. `horizon` needs none of this.
"""
