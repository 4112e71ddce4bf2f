"""From a list of outcomes to a model's arrays: the one place that checks and normalises them."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from tdlab.base.arrays import Flags, Floats, Indices, Offsets, frozen, offsets_of, stable_order
from tdlab.base.errors import Error, did_you_mean
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.starts import ROUNDING, named_states, start_distribution

MOST_STATES = 50_000_000
MOST_OUTCOMES = 500_000_000

Place = Callable[[Offsets], str]  # positions of outcomes -> "model.csv, lines 4-5"

_TYPES: dict[str, Any] = {
    "state": np.int32,
    "action": np.int32,
    "next_state": np.int32,
    "probability": np.float64,
    "reward": np.float64,
    "terminated": np.bool_,
}


class SumError(Error):
    """A pair's probabilities do not sum to 1. A file's reader may catch this to add the cause."""


def check_size(states: int, outcomes: int) -> None:
    """Refuse a model past the limits, before its arrays are made."""
    for count, most, what in (states, MOST_STATES, "states"), (outcomes, MOST_OUTCOMES, "outcomes"):
        if count > most:
            raise Error(f"The model has {count:,} {what}; the limit is {most:,}.")


class ModelArrays(NamedTuple):
    """The fields of a `Model` that come from its outcomes. It describes them."""

    pairs: Pairs
    first_outcome: Offsets
    probability: Floats
    next_state: Indices
    reward: Floats
    terminated: Flags
    start: Floats
    absorbed: Flags | None


def checked_dynamics(
    states: Labels,
    actions: Labels,
    given: Sequence[ArrayLike],
    start: Any,
    terminal: Any,
    costs: bool,
    place: Place | None = None,
) -> ModelArrays:
    """A model's arrays, from outcomes in any order.

    `given` is six arrays with an entry for each outcome: state, action, next state, probability,
    reward and terminated. They may be kept, uncopied. States and actions are positions in the
    labels, and the reward is to be maximised, even with `costs`. `start` and `terminal` take the
    forms in `starts.py`. A terminal state loses its actions. An action whose probabilities are
    all 0 is not offered.
    """
    check_size(len(states), np.size(given[0]))
    typed = map(np.ascontiguousarray, given, _TYPES.values())
    outcomes = _OutcomeList(states, actions, place, None, *typed)
    outcomes.check_entries(costs)
    ends = np.zeros(len(states), bool)
    if terminal is not None:
        ends[named_states(states, terminal)] = True
    outcomes = outcomes.without(ends).in_order()
    pairs, first_outcome = outcomes.grouped()
    probability = outcomes.normalised(first_outcome)

    offers = pairs.counts > 0
    deciding = offers.copy()
    deciding[offers] = outcomes.any_matter(first_outcome[pairs.first[:-1][offers]])
    declared = outcomes.terminated | ends[outcomes.next_state]
    terminated, absorbed = declared, None
    if (absorbing := offers & ~deciding).any():
        terminated = declared | absorbing[outcomes.next_state]
        absorbed = frozen(terminated & ~declared)
    outcomes.check_next_states(offers, terminated)
    arrays = first_outcome, probability, outcomes.next_state, outcomes.reward, terminated
    start = _start(states, start, offers, deciding)
    read_only: Any = [frozen(array.view()) for array in (*arrays, start)]
    return ModelArrays._make([pairs, *read_only, absorbed])


def _start(states: Labels, given: Any, offers: Flags, deciding: Flags) -> Floats:
    if given is None:
        chosen = deciding if deciding.any() else offers
        return np.divide(chosen, np.count_nonzero(chosen))
    start = start_distribution(states, given)
    if len(stuck := np.flatnonzero((start > 0) & ~offers)):
        raise Error(f"An episode cannot start in state {states[stuck[0]]!r}: it has no actions.")
    return start


@dataclass(frozen=True)
class _OutcomeList:
    states: Labels
    actions: Labels
    place: Place | None
    origin: Offsets | None  # where each outcome stood in the input; None while none has moved
    state: Indices
    action: Indices
    next_state: Indices
    probability: Floats
    reward: Floats
    terminated: Flags

    def check_entries(self, costs: bool) -> None:
        if not (sound := (self.probability >= 0) & (self.probability < np.inf)).all():
            row = int(np.argmin(sound))
            chance = self.probability[row]
            self._refuse(row, f"a probability of {self._pair(row)} is {chance:g}, not from 0 to 1.")
        if not (sound := np.isfinite(self.reward)).all():
            row = int(np.argmin(sound))
            what, value = ("cost", -self.reward[row]) if costs else ("reward", self.reward[row])
            self._refuse(row, f"a {what} of {self._pair(row)} is {value}, not a finite number.")

    def without(self, terminal: Flags) -> "_OutcomeList":
        """The outcomes that can happen: those with some probability, not from a terminal state."""
        kept = self.probability > 0
        if terminal.any():
            kept &= ~terminal[self.state]
        if not kept.any():
            raise Error("The model is empty: no state that is not terminal has an action.")
        return self if kept.all() else self._take(np.flatnonzero(kept))

    def in_order(self) -> "_OutcomeList":
        """Sorted by state and then by action, keeping the order within a pair."""
        key = self.state.astype(np.int64) * len(self.actions) + self.action
        if (key[1:] >= key[:-1]).all():
            return self
        return self._take(stable_order(key))

    def grouped(self) -> tuple[Pairs, Offsets]:
        """The pairs, and where the outcomes of each begin."""
        begins = np.ones(len(self.state) + 1, bool)
        begins[1:-1] = (self.state[1:] != self.state[:-1]) | (self.action[1:] != self.action[:-1])
        first_outcome = np.flatnonzero(begins)
        heads = first_outcome[:-1]
        first = offsets_of(np.bincount(self.state[heads], minlength=len(self.states)))
        pairs = Pairs(self.states, self.actions, frozen(first), frozen(self.action[heads]))
        return pairs, first_outcome

    def normalised(self, first_outcome: Offsets) -> Floats:
        """The probabilities, scaled so that each pair's sum to 1. A larger error is refused."""
        totals: Floats = np.add.reduceat(self.probability, first_outcome[:-1])
        if len(wrong := np.flatnonzero(np.abs(totals - 1) > ROUNDING)):
            rows, total = np.arange(*first_outcome[wrong[0] : wrong[0] + 2]), totals[wrong[0]]
            fault = f"the probabilities of {self._pair(rows[0])} sum to {total:.9g}, not 1."
            if abs(total - 1) < 0.011:
                fault += " Give them in full, or as fractions such as 1/3."
            if len(wrong) > 1:  # a misspelt label splits one pair into two
                fault += (
                    f" {len(wrong):,} of the {len(totals):,} sums are wrong; the next is "
                    f"{totals[wrong[1]]:.9g}, for {self._pair(first_outcome[wrong[1]])}."
                )
            raise SumError(self._placed(rows, fault))
        divisors = np.repeat(totals, np.diff(first_outcome))
        return np.divide(self.probability, divisors, out=divisors)

    def any_matter(self, heads: Offsets) -> Flags:
        """For the outcomes of each state, whether any does something other than stay and earn 0."""
        return np.logical_or.reduceat((self.next_state != self.state) | (self.reward != 0), heads)

    def check_next_states(self, offers: Flags, terminated: Flags) -> None:
        if offers.all() or (sound := terminated | offers[self.next_state]).all():
            return
        row = int(np.argmin(sound))
        there = int(self.next_state[row])
        label, text = self.states[there], self.states.text(there)
        known = map(self.states.text, np.flatnonzero(offers).tolist())
        hint = "" if isinstance(label, int) else did_you_mean(text, known)
        argument = shlex.quote(text) if text.isprintable() else "NAME"
        self._refuse(
            row,
            f"{self._pair(row)} leads to state {label!r}, which has no actions.{hint} "
            f"If episodes end there, say so with --terminal {argument} (terminal= in Python).",
        )

    def _take(self, rows: Offsets) -> "_OutcomeList":
        taken = {name: getattr(self, name).take(rows) for name in _TYPES}
        return replace(self, origin=self._origins(rows), **taken)

    def _origins(self, rows: Offsets) -> Offsets:
        return rows if self.origin is None else self.origin[rows]

    def _pair(self, row: int) -> str:
        return (
            f"action {self.actions[self.action[row]]!r} in state {self.states[self.state[row]]!r}"
        )

    def _placed(self, rows: Offsets, fault: str) -> str:
        if self.place is None:
            return fault[0].upper() + fault[1:]
        return f"{self.place(self._origins(rows))}: {fault}"

    def _refuse(self, row: int, fault: str) -> NoReturn:
        raise Error(self._placed(np.array([row]), fault))
