"""A policy from whatever form the user has it in."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats, Offsets
from tdlab.base.errors import Error
from tdlab.mdp.binned import BinnedLabels
from tdlab.mdp.labels import Labels
from tdlab.mdp.outcomes import Place
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.mdp.policy import PolicyLike as PolicyLike
from tdlab.mdp.starts import ROUNDING
from tdlab.problems.loading import is_frame

_Choices = tuple[Offsets, Offsets, Floats]  # states, actions and their probabilities
_ASKED_AGAIN = 300  # calls, to find out whether a function's answers change


def as_policy(
    given: PolicyLike, pairs: Pairs, looks_like: Mapping[int, int] = MappingProxyType({})
) -> Policy:
    """A Policy on `pairs` from a Policy, a table, an array, a dict, a function or "uniform".

    A state that is left out gets weights of 0, unless it is hidden and looks like another.
    """
    if isinstance(given, Policy) and given.pairs is pairs:
        return given
    if isinstance(given, str) and given == "uniform":
        return Policy.uniform(pairs)
    place = None
    if isinstance(given, Policy):
        choices = _from_policy(given, pairs)
    elif isinstance(given, str | os.PathLike) or is_frame(given):
        from tdlab.problems.policy_files import read_choices

        choices, place = read_choices(given, pairs)
    elif hasattr(given, "items"):  # a dict, or a pandas Series
        choices = _from_answers(((pairs.states.index(s), a) for s, a in given.items()), pairs)
    elif callable(given):
        asked = [s for s in np.flatnonzero(pairs.counts).tolist() if s not in looks_like]
        choices = _from_function(given, asked, pairs)
    else:
        choices = _from_array(given, pairs)
    weights = _weights(pairs, *choices, place)
    for hidden, seen in looks_like.items():
        if not weights[pairs.of(hidden)].any():
            weights[pairs.of(hidden)] = weights[pairs.of(seen)]
    return Policy(pairs, weights)


def _from_function(function: Callable[[Any], Any], states: list[int], pairs: Pairs) -> _Choices:
    """Its answers become a table, so a function that draws its action would be frozen."""

    def ask(asked: list[int]) -> _Choices:
        return _from_answers(((s, function(pairs.states.observation(s))) for s in asked), pairs)

    choices, sample = ask(states), states[:: len(states) // _ASKED_AGAIN + 1]
    first = [it[np.isin(choices[0], sample)] for it in choices]
    for _ in range(_ASKED_AGAIN // max(len(sample), 1)):
        if not all(map(partial(np.array_equal, equal_nan=True), first, ask(sample))):
            raise Error(
                "The policy gave different answers for the same state. To act at random, have it "
                "return {action: probability}. Whatever else it depends on belongs in the state."
            )
    return choices


def _from_policy(given: Policy, pairs: Pairs) -> _Choices:
    if isinstance(bins := given.pairs.states, BinnedLabels) and bins != pairs.states:
        # Several of these states may share one of its bins, so each is looked up.
        found = ((s, bins.get(pairs.states[s])) for s in np.flatnonzero(pairs.counts).tolist())
        if not (known := [(s, bins[at]) for s, at in found if at is not None]):
            raise Error(
                "The policy belongs to another problem: none of these states is in its bins."
            )
        return _from_answers(((s, given.probabilities(label)) for s, label in known), pairs)
    chosen = np.flatnonzero(given.weights)
    return (
        _translated(given.pairs.state[chosen], given.pairs.states, pairs.states),
        _translated(given.pairs.action[chosen], given.pairs.actions, pairs.actions),
        given.weights[chosen],
    )


def _translated(indices: Any, source: Labels, target: Labels) -> Offsets:
    if source == target:
        return np.asarray(indices, np.int64)
    used, inverse = np.unique(indices, return_inverse=True)
    try:
        return np.array([target.index(source[index]) for index in used.tolist()], np.int64)[inverse]
    except Error as error:
        raise Error(f"The policy belongs to another problem. {error}") from None


def _from_answers(answers: Iterable[tuple[int, Any]], pairs: Pairs) -> _Choices:
    """From each state's action, {action: probability}, list of probabilities, or None."""
    states, actions, chances = [], [], []
    for state, answer in answers:
        if answer is None or not pairs.counts[state]:
            continue
        try:
            for action, chance in _answer(answer, pairs.actions):
                if not isinstance(chance, Real):
                    raise Error(f"The probability {chance!r} is not a number.")
                states.append(state)
                actions.append(action)
                chances.append(chance)
        except Error as error:
            raise Error(f"The policy in state {pairs.states[state]!r}: {error}") from None
    return np.array(states, np.int64), np.array(actions, np.int64), np.array(chances, float)


def _answer(answer: Any, actions: Labels) -> Iterable[tuple[int, Any]]:
    if (action := actions.get(answer)) is not None:
        return [(action, 1.0)]
    if isinstance(answer, Mapping):
        return [(actions.index(label), chance) for label, chance in answer.items()]
    listed = answer.tolist() if isinstance(answer, np.ndarray) else answer
    if isinstance(listed, list | tuple) and len(listed) == len(actions):
        return enumerate(listed)
    return [(actions.index(answer), 1.0)]


def _from_array(given: Any, pairs: Pairs) -> _Choices:
    """From [state, action] probabilities, or from an action for each state."""
    shape = len(pairs.states), len(pairs.actions)
    if not isinstance(given, np.ndarray | list | tuple):
        raise Error(
            'A policy is a table, an array, a dict, a function, "uniform" or a result\'s .policy, '
            f"not {given!r:.80}."
        )
    array = given if isinstance(given, np.ndarray) else np.fromiter(given, object)
    if array.shape == shape and array.dtype.kind in "biuf":
        state, action = np.nonzero(array)
        return state, action, array[state, action].astype(float)
    if array.shape != shape[:1]:
        raise Error(
            f"A policy array needs the shape {shape[:1]} for actions, or {shape} for their "
            f"probabilities, not {array.shape}."
        )
    answers = array.tolist()
    if not any(isinstance(label, Real) for label in pairs.actions):  # so integers are positions
        by_position: dict[Any, Any] = dict(enumerate(pairs.actions))
        answers = [by_position.get(a, a) if isinstance(a, int | np.integer) else a for a in answers]
    return _from_answers(enumerate(answers), pairs)


def _weights(
    pairs: Pairs, state: Offsets, action: Offsets, chance: Floats, place: Place | None
) -> Floats:
    def refuse(rows: Offsets, fault: str) -> Error:
        where = f"{place(rows)}: the" if place else "The"
        return Error(f"{where} policy in state {pairs.states[state[rows[0]]]!r} {fault}.")

    counted = (chance != 0) & (pairs.counts[state] > 0)
    pair = pairs.find(state, action)
    if len(rows := np.flatnonzero(counted & ~(chance > 0))[:1]):
        raise refuse(rows, f"has the probability {chance[rows[0]]:g}, not from 0 to 1")
    if len(rows := np.flatnonzero(counted & (pair < 0))[:1]):
        raise refuse(rows, f"takes action {pairs.actions[action[rows[0]]]!r}, not offered there")
    weights = np.bincount(pair[counted], chance[counted], len(pairs)).astype(np.float64)
    totals = pairs.total(weights)
    if len(wrong := np.flatnonzero((totals > 0) & (np.abs(totals - 1) > ROUNDING))):
        fault = f"has probabilities that sum to {totals[wrong[0]]:.9g}, not 1"
        raise refuse(np.flatnonzero(state == wrong[0]), fault)
    return weights / np.where(totals > 0, totals, 1.0)[pairs.state]
