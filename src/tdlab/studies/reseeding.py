"""Gives each run's copy of an environment its own random numbers.

`reset(seed=)` reaches only `np_random`. A generator that the environment made for itself is copied
with its state, so every seed would see the same draws, and the intervals would be far too narrow.
"""

import random
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from tdlab.jit.bytecode import library
from tdlab.jit.identity import attributes


def reseed_own_generators(env: Any, seed: int) -> None:
    """Each new stream depends on the old one and on the seed. Seed 0 keeps the old ones."""
    for found in _generators(env) if seed else ():
        entropy = np.random.SeedSequence([seed, int(found.random() * 2**53)])
        if isinstance(found, np.random.Generator):
            found.bit_generator.state = type(found.bit_generator)(entropy).state
        else:
            found.seed(int(entropy.generate_state(1)[0]))


def _generators(env: Any) -> Iterator[Any]:
    """Those that are held by environments, by users' own objects, or in their containers."""
    from gymnasium import Env

    waiting, seen = [env], set()
    while waiting:
        if isinstance(thing := waiting.pop(), int | float | str | type) or id(thing) in seen:
            continue
        seen.add(id(thing))
        if isinstance(thing, np.random.Generator | np.random.RandomState | random.Random):
            yield thing
        elif isinstance(thing, dict | list | tuple):
            waiting += thing.values() if isinstance(thing, dict) else thing
        elif isinstance(thing, Env | SimpleNamespace) or library(type(thing)) is None:
            waiting += attributes(thing).values()
