"""Errors, checks of arguments, and array idioms."""
