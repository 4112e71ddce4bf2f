"""Works out a simulator's space and afterstates, from its arguments and a pilot run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats, frozen, offsets_of, places_in
from tdlab.base.checks import whole_number
from tdlab.base.errors import Error
from tdlab.mdp.afterstates import AfterstateFunction, AfterstateTable
from tdlab.mdp.binned import BinGrid
from tdlab.mdp.bins import Bins, Dimension
from tdlab.mdp.box import Box
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.product import ProductLabels
from tdlab.parts.state_forms import IndexForm, ProductForm
from tdlab.problems.simulation.agreement import check_afterstates
from tdlab.problems.simulation.pilot import PILOT_STEPS, Functions, numbers_in, typical
from tdlab.problems.simulation.tabulation import afterstate_table, allowed_pairs

MOST_PAIRS = 200_000_000
MOST_VECTOR_ACTIONS = 100_000


@dataclass(frozen=True, eq=False)
class Survey:
    space: Pairs | Box
    afterstates: AfterstateTable | AfterstateFunction | None
    seen: Floats  # [step, axis]: the states of the pilot run
    sizes: int | tuple[int, ...] | None  # of a table
    as_array: bool  # whether the user's states are arrays
    unbinned: Box | None = None  # the true states, if those of `space` are bins

    @property
    def grid(self) -> BinGrid:
        assert isinstance(self.space, Pairs) and isinstance(self.space.states, BinGrid)
        return self.space.states

    def index_form(self) -> IndexForm:
        """What converts between a table's indices and the user's states."""
        if isinstance(self.sizes, tuple):
            return ProductForm(self.sizes, as_array=self.as_array)
        return IndexForm(self.sizes or 0)


class Declaration:
    """What a simulator's arguments say of its states and actions, checked."""

    def __init__(self, states: Any, low: Any, high: Any, actions: Any, columns: Any) -> None:
        if not (states is None) == (low is not None) == (high is not None):
            raise Error("Give a simulator states= if it is discrete, or else low= and high=.")
        self.counts = [whole_number("actions", each) for each in np.ravel(actions).tolist()]
        self.sizes: Any = None
        if states is None:
            self.low, self.high = _bounds(low, high)
        else:
            sizes = tuple(whole_number("states", each) for each in np.ravel(states).tolist())
            self.low, self.high = np.zeros(len(sizes)), np.array(sizes) - 1.0
            self.sizes = sizes if np.ndim(states) else whole_number("states", states, 1, MOST_PAIRS)
        self.size = math.prod(np.ravel(np.array(self.sizes or 0, object)))
        if len(self.counts) not in (1, self.size):
            raise Error(
                f"actions lists {len(self.counts)} counts for {self.size or 'endless'} states."
            )
        self.pair_count = sum(self.counts) * self.size // len(self.counts)
        if isinstance(self.sizes, int):
            whole_number("states times actions", self.pair_count, 1, MOST_PAIRS)
        self.columns = _columns(columns, len(self.low), states is None or np.ndim(states) > 0)
        self.actions = Labels(range(max(self.counts)), "action")

    @property
    def tabular(self) -> bool:
        """Tuples of integers that are too many for a table are treated as vectors."""
        return 0 < self.pair_count <= MOST_PAIRS

    def action_count(self, state: Any) -> int:
        return self.counts[self.labels().index(state) if len(self.counts) > 1 else 0]

    def check_state(self, source: str, state: Any) -> None:
        numbers, count = numbers_in(state), len(self.low)
        if self.sizes is None:
            fits = len(numbers) == count and all(map(math.isfinite, numbers))
            wanted = f"a tuple or array of {count} finite numbers"
        else:
            fits = len(numbers) == count and np.ndim(state) == np.ndim(self.sizes)
            limits = zip(numbers, self.high, strict=False)
            fits = fits and all(0 <= it <= most and it == int(it) for it, most in limits)
            kind = "a tuple of integers" if np.ndim(self.sizes) else "an integer"
            wanted = f"{kind} from 0 to states - 1, where states is {self.sizes}"
        if not fits:
            raise Error(f"{source} gave the state {state!r}, but a state must be {wanted}.")

    def labels(self) -> Labels:
        if isinstance(self.sizes, int):
            return Labels(range(self.sizes), "state", self.columns)
        return ProductLabels(tuple(map(range, self.sizes)), "state", self.columns)

    def pairs(self) -> Pairs:
        first = offsets_of(np.broadcast_to(self.counts, self.size))
        action = frozen(places_in(first).astype(np.int32))
        return Pairs(self.labels(), self.actions, frozen(first), action)


def survey(
    declared: Declaration,
    functions: Functions,
    sign: float,
    time_limit: int | None,
    compiled: bool,
    bins: Bins | None = None,
) -> Survey:
    states = list(functions.walk(PILOT_STEPS, time_limit))
    example, seen = typical(states, "state"), np.array(list(map(numbers_in, states)), float)
    own = {"example": example, "allowed": functions.allowed, "columns": tuple(declared.columns)}
    vectors = Box(declared.low, declared.high, declared.actions, **own)
    space: Pairs | Box = vectors
    found = Survey(space, None, seen, declared.sizes, isinstance(example, np.ndarray))
    if bins is not None:
        return replace(found, space=_binned(vectors, declared.columns, bins), unbinned=vectors)
    if not declared.tabular:
        whole_number(
            "With vectors for states, actions", max(declared.counts), 1, MOST_VECTOR_ACTIONS
        )
    elif functions.allowed is None:
        space = declared.pairs()
    else:
        space = allowed_pairs(declared.pairs(), found.index_form(), functions.allowed, compiled)
    if (function := functions.afterstate) is None:
        return replace(found, space=space)

    check_afterstates(functions, states)
    sample = [functions.after(it, action)[0] for it in states for action in functions.actions(it)]
    after = typical(sample, "afterstate")
    if isinstance(space, Pairs):
        table = afterstate_table(space, found.index_form(), function, after, sign, compiled)
        return replace(found, space=space, afterstates=table)
    # One of another length has no known range, so features that need one must be given it.
    length = len(numbers_in(after))
    unknown = np.full(length, -np.inf), np.full(length, np.inf)
    low, high = (declared.low, declared.high) if length == len(declared.low) else unknown
    box = Box(low, high, Labels(range(1), "action"), example=after)
    return replace(found, afterstates=AfterstateFunction(function, box, sign))


def _binned(box: Box, columns: Sequence[str], bins: Bins) -> Pairs:
    whole = (kind is int for kind in box.encoded_type)
    dimensions = list(map(Dimension, columns, box.low.tolist(), box.high.tolist(), whole))
    axes = bins.axes(dimensions, MOST_PAIRS // len(box.actions))
    return Pairs.full(BinGrid(axes, columns), box.actions)


def _bounds(low: Any, high: Any) -> tuple[Floats, Floats]:
    try:
        lows, highs = (np.ravel(np.asarray(side, float)) for side in (low, high))
    except (TypeError, ValueError):
        raise Error("low and high must each be a number or a list of numbers.") from None
    if lows.shape != highs.shape:
        raise Error(f"low has {len(lows)} entries, but high has {len(highs)}.")
    for axis in np.flatnonzero(~(lows <= highs))[:1]:
        raise Error(f"In dimension {axis}, low is {lows[axis]:g} and high is {highs[axis]:g}.")
    return lows, highs


def _columns(given: Sequence[str] | None, count: int, several: bool) -> list[str]:
    if given is None:
        return [f"state_{axis}" for axis in range(count)] if several else ["state"]
    names = [name.strip() for name in given.split(",")] if isinstance(given, str) else list(given)
    if not all(isinstance(name, str) for name in names) or len(set(names)) != count:
        raise Error(f"columns must be {count} different names, one for each part of a state.")
    return names
