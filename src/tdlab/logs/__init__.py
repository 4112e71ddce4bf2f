"""Learning from a log: counting it, choosing a policy, and judging that on held-out rows."""
