"""The errors that a user can cause."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

from tdlab.base.stored import stored

_MOST_CANDIDATES = 20_000  # keeps a suggestion quick among a million labels


@stored("Error")
class Error(Exception):
    """Something in the input is wrong. The message names it, and the way out.

    All of tdlab's errors derive from it. The command prints it, and exits with status 2.

    Examples
    --------
    >>> tdlab.Sarsa(epsilon=2)
    Traceback (most recent call last):
    tdlab.base.errors.Error: epsilon must be a number at least 0 and at most 1, not 2.
    """


@stored("DivergenceError")
class DivergenceError(Error):
    """An estimate overflowed, or ended a million times larger than any possible return.

    Examples
    --------
    >>> method = tdlab.TDLambda(lam=1, alpha=1)
    >>> try:
    ...     tdlab.train("walk19", method, episodes=100, compiled=False)
    ... except tdlab.DivergenceError as error:
    ...     print(str(error).split(".")[0])
    The estimates of td-lambda with alpha 1 diverged
    """


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known name, or nothing if none is near."""
    by_lowercase = {each.lower(): each for each in islice(known, _MOST_CANDIDATES)}
    nearest = get_close_matches(name.lower()[:200], by_lowercase, n=1)
    return f" Did you mean {by_lowercase[nearest[0]]!r}?" if nearest else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
