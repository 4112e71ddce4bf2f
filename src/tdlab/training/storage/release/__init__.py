"""Reads what tdlab 0.1.0 stored, which was laid out like its classes and not declared.

Nothing here depends on today's internals: the old objects are read as plain data.
"""
