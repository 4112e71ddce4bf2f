"""The errors that a user can cause."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

from tdlab.base.stored import stored

_MOST_CANDIDATES = 20_000  # keeps a suggestion quick among a million labels


@stored("Error")
class Error(Exception):
    """Something in the user's input is wrong; the message names it and the way out."""


@stored("DivergenceError")
class DivergenceError(Error):
    """A learner's estimates grew without bound."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known name, or nothing if none is near."""
    by_lowercase = {each.lower(): each for each in islice(known, _MOST_CANDIDATES)}
    nearest = get_close_matches(name.lower()[:200], by_lowercase, n=1)
    return f" Did you mean {by_lowercase[nearest[0]]!r}?" if nearest else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
