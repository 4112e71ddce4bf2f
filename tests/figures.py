"""Draws a figure of the book, and compares its numbers with those of another simulation."""

import numpy as np
from matplotlib.figure import Figure
from pytest import approx

from tdlab import book


def numbers(name, *runs):
    return book.find(name).draw(Figure(), *runs)


def assert_agree(ours, runs, reference, reference_runs, error=None):
    """`reference` is like ".2632(11) 674(19)": means, and standard errors in their last digits."""
    for our, entry in zip(ours, reference.split(), strict=True):
        mean, _, digits = entry.removesuffix(")").partition("(")
        last_digit = 10.0 ** -len(mean.partition(".")[2])
        standard_error = error or max(int(digits), 0.5) * last_digit
        allowed = 4 * standard_error * np.sqrt(1 + reference_runs / runs) + last_digit / 2
        assert our == approx(float(mean), abs=allowed)
