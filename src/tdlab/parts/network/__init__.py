"""Values from a small neural network (Section 9.7), which learns inside the compiled loop."""
