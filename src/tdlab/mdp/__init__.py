"""Markov decision processes: models, labels, spaces and policies."""
