"""A finite Markov decision process, stored sparsely."""

import hashlib
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from tdlab.base.arrays import (
    Flags,
    Floats,
    Indices,
    Offsets,
    frozen,
    offsets_of,
    owners_of,
    stable_order,
)
from tdlab.base.stored import stored
from tdlab.mdp.from_arrays import MatrixLike, dynamics_from_arrays
from tdlab.mdp.from_function import dynamics_from_function
from tdlab.mdp.geometry import Grid
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.search import NEVER, breadth_first
from tdlab.mdp.settings import DEFAULT_GAMMA, ModelSettings, checked_settings
from tdlab.mdp.starts import StartLike, StatesLike


@stored("Model")
@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A finite Markov decision process whose dynamics are known, so that it can be solved exactly.

    Make one with `load`, `gridworld`, `Model.from_arrays` or `Model.from_function`, which check it.
    Do not call the class itself: compiled code trusts its arrays.

    It lists the outcomes of each state-action pair in flat, read-only arrays. Every probability is
    positive, and a pair's sum to 1. A pair may list the same next state more than once. The start
    states have actions, and so does the next state of any outcome that does not end the episode.

    Attributes
    ----------
    states, actions : sequence
        The labels, in the order that all arrays use. ``states.index(label)`` gives a position.
    start : numpy.ndarray
        The probability of starting in each state.
    name : str, default "model"
        Shown in results and messages.
    gamma : float, default 0.99
        The discount, for calls that give none.
    average : bool, default False
        Whether the objective is the long-run average per step, for calls that give no discount.
    time_limit : int or None, default None
        The step at which a learner's episodes are truncated.
    costs : bool, default False
        Whether the numbers were given as costs to minimise. Results are then costs too.
    method_settings : mapping, default empty
        Settings for learning methods that leave them out, such as features or a target policy.
    pairs : Pairs
        The state-action pairs, ordered by state and then by action.
    first_outcome : numpy.ndarray
        Pair p has the outcomes ``first_outcome[p]:first_outcome[p + 1]``.
    probability, next_state, reward, terminated : numpy.ndarray
        An entry for each outcome. A cost is stored as a negative reward.

    Examples
    --------
    >>> model = tdlab.load("cliff")
    >>> len(model.states), list(model.actions), model.gamma
    (38, ['up', 'right', 'down', 'left'], 1.0)
    """

    pairs: Pairs
    first_outcome: Offsets
    probability: Floats
    next_state: Indices
    reward: Floats
    terminated: Flags
    start: Floats
    name: str = "model"
    gamma: float = DEFAULT_GAMMA
    time_limit: int | None = None
    costs: bool = False
    grid: Grid | None = None
    # States that an agent cannot observe, each with the one that it sees (blackjack's naturals).
    looks_like: Mapping[int, int] = field(default_factory=dict)
    average: bool = False
    # The outcomes that count as terminated only because they enter an absorbing state.
    absorbed: Flags | None = None
    method_settings: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def from_arrays(
        P: MatrixLike,
        R: MatrixLike,
        *,
        axes: str,
        start: StartLike | None = None,
        terminal: StatesLike | None = None,
        pairs: tuple[ArrayLike, ArrayLike] | None = None,
        states: Sequence[Hashable] | None = None,
        actions: Sequence[Hashable] | None = None,
        columns: Sequence[str] | None = None,
        **settings: Unpack[ModelSettings],
    ) -> "Model":
        """Make a model from arrays of transition probabilities and rewards.

        Parameters
        ----------
        P : array, SciPy sparse array, or list of sparse matrices
            The transition probabilities. A row of zeros marks an action that is not offered.
        R : array or SciPy sparse array
            The rewards, as R[s], R[s, a], or shaped like `P`. R[s, a] = -inf marks an action that
            is not offered.
        axes : str
            The order of the axes of `P`: "sas" for `P[s, a, s']`, "ass" for `P[a][s, s']`, or "ssa"
            for `P[s, s', a]`. For any other, write n for the next state, as in "nsa".
        start : state, dict or array, optional
            A state, ``{state: probability}``, or a probability for each state. By default uniform
            over the states that are not terminal.
        terminal : state or list, optional
            The states where episodes end, or a flag for each state.
        pairs : (array, array), optional
            The state index and the action index of each row of `P` and each entry of `R`.
        states, actions : sequence, optional
            The labels. By default 0, 1, 2 and so on.
        columns : sequence of str, optional
            The names of the parts of a state, if its label is a tuple.
        **settings
            `name`, `gamma`, `average`, `time_limit`, `costs` and `method_settings`, as described
            under `Model`. ``average=True`` cannot be given with `gamma`.

        Returns
        -------
        Model

        Examples
        --------
        >>> P = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]
        >>> R = [[1, 0], [3, 0]]
        >>> model = tdlab.Model.from_arrays(P, R, axes="sas", actions=["stay", "move"], gamma=0.5)
        >>> tdlab.solve(model).values.round(6)
        array([3., 6.])
        """
        fields = checked_settings(settings)
        labels, costs = (states, actions, columns), fields.get("costs", False)
        dynamics = dynamics_from_arrays(P, R, axes, start, terminal, pairs, *labels, costs)
        return Model(**dynamics._asdict(), **fields)

    @staticmethod
    def from_function(
        outcomes: Callable[[Any], Mapping[Any, Iterable[tuple[float, Any, float, bool]]]],
        start: StartLike,
        *,
        columns: Sequence[str] | None = None,
        max_states: int = 2_000_000,
        **settings: Unpack[ModelSettings],
    ) -> "Model":
        """Make a model of all the states that can be reached from the start.

        Parameters
        ----------
        outcomes : function
            From a state to ``{action: [(probability, next_state, reward, terminated), ...]}``, or
            to ``{}`` where the episode is over. States and actions may be anything hashable. An
            outcome that terminates may have None as its next state.
        start : state, list or dict
            A state, a list of equally likely states, or ``{state: probability}``.
        columns : sequence of str, optional
            The names of the parts of a state, if it is a tuple.
        max_states : int, default 2,000,000
            The model is refused if more states than this can be reached.
        **settings
            `name`, `gamma`, `average`, `time_limit`, `costs` and `method_settings`, as described
            under `Model`. ``average=True`` cannot be given with `gamma`.

        Returns
        -------
        Model

        Examples
        --------
        >>> def outcomes(pot):
        ...     flip = [(0.5, pot + 1, 0, False), (0.5, None, 0, True)]
        ...     return {"take": [(1, None, pot, True)]} | ({"flip": flip} if pot < 3 else {})
        >>> best = tdlab.solve(tdlab.Model.from_function(outcomes, start=0, gamma=1))
        >>> round(best.start_value, 6), best.policy(0)
        (0.5, 'flip')
        """
        fields = checked_settings(settings)
        costs = fields.get("costs", False)
        dynamics = dynamics_from_function(outcomes, start, columns, max_states, costs)
        return Model(**dynamics._asdict(), **fields)

    @property
    def states(self) -> Labels:
        """The labels of the states."""
        return self.pairs.states

    @property
    def actions(self) -> Labels:
        """The labels of the actions."""
        return self.pairs.actions

    @property
    def sign(self) -> float:
        """-1 for a model of costs, else 1: the factor from stored rewards to the user's units."""
        return -1.0 if self.costs else 1.0

    @property
    def continuing(self) -> "Model":
        """The model as the long-run average sees it: only the endings that were declared remain.

        Entering a state that only stays and pays 0 counts as an ending, which changes no total.
        But for the average an ending is a restart, while such a state is a trap.
        """
        if self.absorbed is None:
            return self
        return replace(self, terminated=frozen(self.terminated & ~self.absorbed), absorbed=None)

    @cached_property
    def outcome_pair(self) -> Indices:
        """The pair of each outcome."""
        return frozen(owners_of(self.first_outcome))

    @cached_property
    def terminal(self) -> Flags:
        """The states with nothing to decide: they have no actions, or only stay and earn 0."""
        state = self.pairs.state[self.outcome_pair]
        matters = (self.next_state != state) | (self.reward != 0)
        return frozen(np.equal(np.bincount(state[matters], minlength=len(self.states)), 0))

    @cached_property
    def distance(self) -> Indices:
        """The fewest steps from the start to each state without ending, or -1 if none do."""
        first, starts = self.first_outcome[self.pairs.first], np.flatnonzero(self.start)
        distance, _ = breadth_first(first, self.next_state, starts, ~self.terminated)
        distance[distance == NEVER] = -1
        return frozen(distance)

    @cached_property
    def live(self) -> Flags:
        """The states that an episode can reach from the start, and that are not terminal."""
        return frozen((self.distance >= 0) & ~self.terminal)

    @cached_property
    def can_strand(self) -> bool:
        """Whether an episode can reach a state from which no policy can ever end it."""
        if not self.terminated.any():
            return True
        state = self.pairs.state[self.outcome_pair]
        backwards = stable_order(self.next_state)
        first = offsets_of(np.bincount(self.next_state, minlength=len(self.states)))
        steps, _ = breadth_first(
            first, state[backwards], state[self.terminated], ~self.terminated[backwards]
        )
        return bool((self.live & (steps == NEVER)).any())

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the dynamics and the labels, but not of the name, discount or time limit."""
        digest = hashlib.sha256(repr(self.costs).encode())
        for labels in self.states, self.actions:
            digest.update(repr(labels.names).encode())
        for array in (
            *(self.pairs.first, self.pairs.action, self.first_outcome, self.probability),
            *(self.next_state, self.reward, self.terminated, self.start),
        ):
            digest.update(array.data)
        return digest.hexdigest()

    def __identity__(self) -> tuple[object, ...]:
        """All that can change a result, for `jit.identity`."""
        objective = self.gamma, self.average, self.time_limit
        mappings = sorted(self.looks_like.items()), dict(self.method_settings)
        return self.fingerprint, self.absorbed, *objective, *mappings

    def __repr__(self) -> str:
        return (
            f"<Model {self.name}: {len(self.states):,} states, {len(self.actions):,} actions, "
            f"{len(self.reward):,} outcomes>"
        )
