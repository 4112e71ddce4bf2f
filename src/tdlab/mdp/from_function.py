"""`Model.from_function`: enumerating all that can be reached."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from tdlab.base import checks
from tdlab.base.errors import Error
from tdlab.mdp.labels import in_columns, ordered_labels
from tdlab.mdp.outcomes import MOST_STATES, ModelArrays, checked_dynamics

_OUTCOMES_PER_STATE = 10  # on average, at the limit of states
_FLAGS = {False: 0, True: 1}  # anything else suggests a tuple in the wrong order
_SHAPE = "{action: [(probability, next_state, reward, terminated), ...]}"


def dynamics_from_function(
    outcomes: Callable[[Any], Any],
    start: Any,
    columns: Sequence[str] | None,
    max_states: int,
    costs: bool,
) -> ModelArrays:
    if not callable(outcomes):
        raise Error(f"outcomes must be a function from a state to {_SHAPE}, not {outcomes!r:.80}.")
    search = _Search(checks.whole_number("max_states", max_states, 1, MOST_STATES))
    firsts = list(start) if isinstance(start, Mapping | list | set | range) else [start]
    if not firsts or not all(isinstance(state, Hashable) for state in firsts):
        raise Error("start must be a hashable state, a list of states, or {state: probability}.")
    search.run(outcomes, firsts)

    states, state_at = ordered_labels(list(map(_plain, search.states)), "state")
    actions, action_at = ordered_labels(list(map(_plain, search.actions)), "action")
    counts = np.diff(search.pair_end, prepend=0).astype(np.int64)
    reward = np.asarray(search.reward)
    if not isinstance(start, Mapping):
        start = dict.fromkeys(firsts, 1 / len(set(firsts)))
    over = np.zeros(len(states), bool)
    over[state_at[search.over]] = True
    listed = (
        state_at[search.pair_state].repeat(counts),
        action_at[search.pair_action].repeat(counts),
        state_at[search.next_state],
        search.probability,
        0 - reward if costs else reward,
        search.terminated,
    )
    return checked_dynamics(in_columns(states, columns), actions, listed, start, over, costs)


def _plain(label: Any) -> Any:
    """NumPy's scalars as Python's, so that they sort and print as such."""
    if type(label) is tuple:
        return tuple([part.item() if isinstance(part, np.generic) else part for part in label])
    return label.item() if isinstance(label, np.generic) else label


class _Search:
    """Calls `outcomes` on each state found, except those entered only as an episode ends."""

    def __init__(self, max_states: int) -> None:
        self.max_states = max_states
        self.max_outcomes = max(_OUTCOMES_PER_STATE * max_states, 20_000_000)
        self.states: dict[Any, int] = {}
        self.actions: dict[Any, int] = {}
        self.queue: list[Any] = []
        self.queued: set[int] = set()
        self.over = array("i")  # the states that have no actions
        self.pair_state, self.pair_action, self.pair_end = array("i"), array("i"), array("q")
        self.next_state, self.terminated = array("i"), array("b")
        self.probability, self.reward = array("d"), array("d")

    def run(self, outcomes: Callable[[Any], Any], firsts: list[Any]) -> None:
        self.queue += dict.fromkeys(firsts)
        self.states.update((state, index) for index, state in enumerate(self.queue))
        self.queued.update(self.states.values())
        for state in self.queue:
            offered = outcomes(state)
            if type(offered) is not dict and not isinstance(offered, Mapping):
                raise Error(f"outcomes({state!r}) must return {_SHAPE}, not {offered!r:.80}.")
            here = self.states[state]
            if not offered:
                self.over.append(here)
            for action, listed in offered.items():
                self._add(state, here, action, listed)

    def _add(self, state: Any, here: int, action: Any, listed: Iterable[Any]) -> None:
        states, queued = self.states, self.queued
        if type(listed) is not list:  # it may be a generator, even an endless one
            listed = islice(listed, self.max_outcomes + 1) if np.iterable(listed) else [listed]
        for outcome in listed:
            try:
                probability, next_state, reward, terminated = outcome
                if probability == 0:
                    continue
                self.probability.append(probability)
                self.reward.append(reward)
                self.terminated.append(_FLAGS[terminated])
                ends_here = terminated and next_state is None
                there = here if ends_here else states.setdefault(next_state, len(states))
            except (TypeError, ValueError, KeyError, OverflowError):
                raise Error(
                    f"Action {action!r} in state {state!r} has the outcome {outcome!r:.80}. "
                    f"outcomes(state) must return {_SHAPE}, with hashable states."
                ) from None
            self.next_state.append(there)
            if there not in queued and not terminated:
                queued.add(there)
                self.queue.append(next_state)
                if there >= self.max_states:
                    raise self._too_many(f"{self.max_states:,} states", state)
        if len(self.reward) > self.max_outcomes:
            raise self._too_many(f"{self.max_outcomes:,} outcomes", state)
        self.pair_state.append(here)
        self.pair_action.append(self.actions.setdefault(action, len(self.actions)))
        self.pair_end.append(len(self.reward))

    @staticmethod
    def _too_many(limit: str, state: Any) -> Error:
        return Error(
            f"More than {limit} can be reached; the search had come to state {state!r:.80}. "
            "Bound the states, or raise max_states."
        )
