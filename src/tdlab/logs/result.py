"""What `fit` gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base.arrays import Flags, Floats, Indices, Offsets
from tdlab.base.errors import Error, did_you_mean
from tdlab.base.intervals import Interval
from tdlab.jit.compilation import kernel
from tdlab.mdp.estimates import Estimates
from tdlab.mdp.labels import as_text
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.planning.equations import span

if TYPE_CHECKING:
    import pandas as pd


def likeliest_then_best(pairs: Pairs, weights: Floats, scores: Floats | float) -> Indices:
    """Each state's likeliest action and, among equally likely ones, that with the best score."""
    actions = np.full(len(pairs.states), -1, np.int32)
    _pick(pairs.first, pairs.action, weights, np.broadcast_to(scores, len(pairs)), actions)
    return actions


@kernel
def _pick(
    first: Offsets, action: Indices, weights: Floats, scores: Floats, picked: Indices
) -> None:
    for state in range(len(picked)):
        best = 0.0, np.inf
        for pair in span(first, state):
            if (weights[pair], scores[pair]) > best:
                best, picked[state] = (weights[pair], scores[pair]), action[pair]


@dataclass(frozen=True, eq=False, repr=False)
class LoggedPolicy(Policy):
    """A policy that says so when it is asked about a state that the log does not have."""

    seen: Flags
    _scores: Floats | float  # of each pair

    @cached_property
    def likeliest(self) -> Indices:
        return likeliest_then_best(self.pairs, self.weights, self._scores)

    def __call__(self, observation: Any) -> Any:
        return super().__call__(self._checked(observation))

    def probabilities(self, observation: Any) -> dict[Any, float]:
        return super().probabilities(self._checked(observation))

    def _checked(self, observation: Any) -> Any:
        states = self.pairs.states
        if (state := states.get(observation)) is None or not self.seen[state]:
            named = isinstance(observation, str)
            hint = did_you_mean(observation, map(as_text, states)) if named else ""
            raise Error(f"State {observation!r} was never seen in the log.{hint}")
        return observation


@dataclass(frozen=True)
class Coverage:
    """How much of the problem a log shows."""

    rows: int
    episodes: int
    states: int  # that some row leaves
    unknown_states: int  # entered, never left, and not endings
    actions: int
    pairs: int  # of state and action, logged at least once
    supported_pairs: int  # logged at least `min_count` times
    min_count: int
    supported_steps: float  # the share of the policy's steps that take a supported pair

    def __str__(self) -> str:
        return (
            f"{self.pairs:,} of {self.states * self.actions:,} pairs of state and action are "
            f"logged, {self.supported_pairs:,} of them at least {self.min_count:,} times. "
            f"Those make up {self.supported_steps:.0%} of the policy's steps."
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Estimates):
    """A policy from a log. `start_value` is held out; `values` and `q` are in the sample.

    Whatever the log does not show is NaN.
    """

    name: str
    method: str  # "safe", "greedy", "given", or the learner's name
    gamma: float
    costs: bool
    policy: LoggedPolicy
    values: Floats
    pair_q: Floats | None
    pair_counts: Offsets
    changed: Flags  # the states where the policy departs from the logged behaviour
    estimate: Interval  # of the policy's value from the start
    behaviour: Interval
    gain: Interval  # over the behaviour: more reward, or less cost
    one_action: Interval | None  # of always taking `policy(state)`, if the default policy is random
    held_out: int  # rows; 0 if the policy was not chosen by any
    passes: int | None
    coverage: Coverage
    notes: tuple[str, ...]

    @property
    def pairs(self) -> Pairs:
        return self.policy.pairs

    @property
    def sign(self) -> float:
        return -1.0 if self.costs else 1.0

    @property
    def start_value(self) -> float:
        return self.estimate.mean

    @property
    def low(self) -> float:
        return self.estimate.low

    @property
    def high(self) -> float:
        return self.estimate.high

    @property
    def behaviour_value(self) -> float:
        return self.behaviour.mean

    @property
    def improves(self) -> bool:
        """Whether the log shows the policy to be better than the behaviour."""
        return self.gain.low > 0

    @property
    def verdict(self) -> str:
        if self.improves:
            what = "a saving" if self.costs else "a gain"
            return f"The log shows {what} over the behaviour of {self.gain}."
        if self.gain.high < 0:
            return "The log shows this policy to be worse than the behaviour."
        if self.method == "safe" and not self.changed.any():
            return "The log cannot show an improvement, so the policy is to go on as before."
        return "The log cannot show that this policy is better than the behaviour."

    @cached_property
    def q(self) -> Floats | None:
        """Action values as q[state, action]."""
        if self.pair_q is None:
            return None
        unknown = np.isnan(self.values) & (self.pairs.counts == 0)
        return np.where(unknown[:, None], np.nan, self.pairs.dense(self.pair_q, np.nan))

    @cached_property
    def counts(self) -> Offsets:
        """The number of rows, as counts[state, action]."""
        return self.pairs.dense(self.pair_counts.astype(float), 0).astype(np.int64)

    def table(self) -> "pd.DataFrame":
        """For each state in the log: the likeliest action, the value, and the rows behind them."""
        pairs, likeliest = self.pairs, self.policy.likeliest
        taken = pairs.action == likeliest[pairs.state]
        more = {
            "share": np.where(likeliest < 0, np.nan, pairs.highest(self.policy.weights)),
            "action_rows": pairs.total(self.pair_counts * taken).astype(np.int64),
            "state_rows": pairs.total(self.pair_counts.astype(float)).astype(np.int64),
            "changed": self.changed,
        }
        return _widened(super().table(), more)[self.policy.seen].reset_index(drop=True)

    def q_table(self) -> "pd.DataFrame":
        """For each logged pair: its value, its probability under the policy, and its rows."""
        return _widened(super().q_table(), {"rows": self.pair_counts})

    def summary(self) -> list[str]:
        worth, on = "cost" if self.costs else "value", "held-out" if self.held_out else "all the"
        return [
            f"The logged behaviour's {worth} from the start is {self.behaviour}.",
            f"The policy's {worth}, judged on {on} rows, is {self.estimate}.",
            self.verdict,
            *self._about_one_action(worth),
            str(self.coverage),
        ]

    def _about_one_action(self, worth: str) -> list[str]:
        if self.one_action is None:
            return []
        mixed = int(np.count_nonzero(self.pairs.total(self.policy.weights > 0) > 1))
        return [
            f"In {mixed:,} state{'s' * (mixed > 1)} the policy keeps the behaviour's mix of "
            "actions, and its estimate does not count any lean towards the better ones. Always "
            "taking the commonest there is another policy, with no safeguard: its "
            f"{worth} is {self.one_action}."
        ]

    def __repr__(self) -> str:
        head = f"<Fit of {self.name} at gamma {self.gamma:.15g}: {self.method} policy>"
        return "\n".join([head, *self.summary(), *self.notes])


def _widened(frame: "pd.DataFrame", columns: dict[str, Any]) -> "pd.DataFrame":
    for name, column in columns.items():  # a user's column may have the same name
        frame.insert(frame.shape[1], name, column, allow_duplicates=True)
    return frame
