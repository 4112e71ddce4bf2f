"""What tdlab chooses for states that cannot be listed: tiles or a network, and for how long."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from tdlab.jit.simd import LANES, padded
from tdlab.mdp.afterstates import AfterstateFunction
from tdlab.mdp.box import Box
from tdlab.mdp.pairs import Pairs
from tdlab.methods.facts import Facts
from tdlab.methods.method import Method
from tdlab.methods.q_learning import QLearning
from tdlab.methods.sarsa import Sarsa
from tdlab.methods.settings import NETWORK_DEFAULTS, Settings
from tdlab.parts.network.inputs import StateNumbers
from tdlab.parts.network.perceptron import weight_count
from tdlab.parts.network.settings import Network
from tdlab.parts.tiles import Tiles

_OF_TILES = {"tiles", "tilings", "bins", "low", "high", "features"}
# Past these, each axis has only two or three tiles. An environment's own `step` allows too few
# steps for a network, so it keeps tiles for longer.
_MOST_TILED, _MOST_TILED_IF_STEPPED = 6, 12
_MOST_SHARED_STEP = 0.03
_NANOSECONDS = 30e9  # what a network's default run is to take, by `_step_nanoseconds`
_MOST_STEPS = 50_000_000  # which leaves time for a simulator that is slow itself


def vector_method(facts: Facts, settings: Collection[str]) -> Method:
    """For vectors or features, and for a user who is about to give these `settings`."""
    asks_for_linear = facts.storage == "linear" or not _OF_TILES.isdisjoint(settings)
    if "network" in settings or (_suits_a_network(facts) and not asks_for_linear):
        return Sarsa(n=8) if "n" in settings else QLearning()
    if facts.afterstates is not None and facts.own_features is not None and "n" not in settings:
        return QLearning()
    return Sarsa(n=8)


def for_vectors(facts: Facts) -> Settings:
    """The method, with a representation that suits it and the states if it has none."""
    method = facts.method
    if facts.storage == "table":
        suits = _suits_a_network(facts) and method.can_store("network")
        method = replace(method, network=Network()) if suits else replace(method, tiles=Tiles())
    can_centre = method.can_centre and method.can_store("network") and facts.gamma < 1
    return _centred(method, facts.gamma) if method.network and can_centre else method


def _centred(method: Settings, gamma: float) -> Settings:
    """A network would otherwise spend its precision on what all discounted values share."""
    if method.centring is None:
        method = replace(method, centring=True)
    if not method.centring or method.average_step is not None:
        return method
    # At an episode's end, that shared part moves by average_step · α / (1 − γ) of the error.
    alpha: Any = method.alpha or NETWORK_DEFAULTS.alpha
    stable = _MOST_SHARED_STEP * (1 - gamma) / (getattr(alpha, "start", alpha) or 1)
    return replace(method, average_step=min(NETWORK_DEFAULTS.average_step, float(f"{stable:.2g}")))


def _suits_a_network(facts: Facts) -> bool:
    """Tiles learn in fewer steps, but cover only a few dimensions of a known range.

    They also cannot tell neighbouring afterstates apart, which mostly fall in the same tiles,
    and they are less exact in a task that never ends, where exploring is not the difficulty.
    """
    box = facts.space
    if not isinstance(box, Box):
        return False
    if box.example is None:  # which only a simulator has
        return len(box.low) > _MOST_TILED_IF_STEPPED
    bounded = bool(np.isfinite([box.low, box.high]).all())
    is_rich = len(box.low) > _MOST_TILED or facts.afterstates is not None
    return is_rich or facts.average or not bounded


def network_steps(facts: Facts) -> int:
    """A number of steps that takes well under a minute. No clock is read, so a seed repeats."""
    steps = min(_NANOSECONDS / _step_nanoseconds(facts), _MOST_STEPS)
    if facts.space.tabular:  # so few states need no more than a table would
        steps = min(steps, facts.method.suitable_defaults("network").steps)
    return max(int(float(f"{steps:.2g}")), 1)


def _step_nanoseconds(facts: Facts) -> float:
    """An estimate for one core with AVX-512, from the vector operations in a step."""
    network, method, actions = facts.method.network, facts.method, facts.most_actions
    assert network is not None
    inputs, on = _inputs(facts)
    first, *second = (padded(units) / LANES for units in network.layers)
    middle = network.layers[0] * (second[0] + 2) if second else 0
    forward = on * first + middle + actions * 4 * (second or [first])[0]
    around = 4 * actions
    if facts.uses_afterstates:
        forward, around = forward + actions * (middle + 3 * first), actions * (4 + on)
    adam = 12 * weight_count(network, inputs, actions) / LANES / network.batch
    passes = 1 + min(method.steps_remembered(facts.longest_episode) / network.batch, 1)
    operations = passes * forward + 3 * (on * first + middle) + adam
    return float(80 + around + 3 * method.get("n", 1) + 0.3 * operations)


def _inputs(facts: Facts) -> tuple[int, int]:
    """How many the network has, and how many of them a step works with."""
    kind, space = facts.features or StateNumbers(), facts.space
    after = facts.afterstates if facts.uses_afterstates else None
    if isinstance(after, AfterstateFunction):
        features = kind.for_box(after.box, 1)
    elif after is not None:
        features = kind.for_table(after.labels, np.ones(len(after.labels), bool))
    elif isinstance(space, Pairs):
        features = kind.for_table(space.states, space.counts > 0)
    else:
        assert isinstance(space, Box)
        features = kind.for_box(space, 1)
    return features.size, int(features.norm) if features.binary else features.size
