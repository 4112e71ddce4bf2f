"""Exact answers: solving a model, and evaluating a policy on it."""
