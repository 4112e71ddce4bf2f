"""Comparisons of methods and settings over many seeds."""
