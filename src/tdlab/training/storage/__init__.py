"""Saved runs, saved agents and pickles: their formats, and the migrations between versions."""
