"""What `fit` gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tdlab.base.arrays import Flags, Floats, Indices, Offsets
from tdlab.base.errors import Error, did_you_mean
from tdlab.base.intervals import Interval
from tdlab.base.stored import stored
from tdlab.mdp.estimates import Estimates
from tdlab.mdp.labels import as_text
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy

if TYPE_CHECKING:
    import pandas as pd


@stored("LoggedPolicy")
@dataclass(frozen=True, eq=False, repr=False)
class LoggedPolicy(Policy):
    """A policy that says so when it is asked about a state that the log does not have."""

    seen: Flags  # the states that are in the log
    choices: Indices | None = None  # each state's action, if ties do not simply go to the first

    @cached_property
    def likeliest(self) -> Indices:
        return super().likeliest if self.choices is None else self.choices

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


@stored("Coverage")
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


@stored("Fit")
@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Estimates):
    """A policy from a log, its estimated value, and the evidence behind it. `fit` returns it.

    With a column of costs, every value is a cost. What the log does not show is NaN.

    Attributes
    ----------
    policy : Policy
        Where the log supports no advice, ``policy(state)`` is None and
        ``policy.probabilities(state)`` is empty. That means: go on as before. Asking about a state
        that is not in the log is an error.
    changed : ndarray of bool
        For each state, whether the policy departs from the logged behaviour.
    estimate : Interval
        The policy's value from the start, with a 95% interval. `start_value`, `low` and `high`
        are its parts.
    behaviour : Interval
        The same for the logged behaviour. `behaviour_value` is its mean.
    gain : Interval
        The reward gained, or the cost saved, by the policy over the behaviour.
    improves : bool
        Whether that whole interval is above 0. `verdict` says the same in words.
    values, q : ndarray
        The policy's values, as ``values[state]`` and ``q[state, action]``. They come from the rows
        that chose it, so they err on the good side. `q` is None for a method that has none.
    counts : ndarray of int
        The number of rows, as ``counts[state, action]``.
    coverage : Coverage
        How many rows, episodes, states and pairs the log has.
    method : str
        "safe", "greedy", "given", or the name of the method that replayed the log.
    held_out : int
        The number of rows that judged the policy without choosing it; 0 if all judged it.
    passes : int or None
        How many times the log was replayed.
    notes : tuple of str
        Anything that a reader of the result should know.

    Examples
    --------
    >>> fitted = tdlab.fit("examples/maintenance_log.csv", gamma=0.95)
    >>> fitted.improves, fitted.high < fitted.behaviour_value  # these are costs
    (True, True)
    >>> fitted.policy("worn"), fitted.policy("new")
    ('service', None)
    """

    name: str
    method: str
    gamma: float
    costs: bool
    policy: LoggedPolicy
    values: Floats
    pair_q: Floats | None
    pair_counts: Offsets
    changed: Flags
    estimate: Interval
    behaviour: Interval
    gain: Interval
    held_out: int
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
        """What the log shows about the policy, in a sentence."""
        if self.improves:
            what = "a saving" if self.costs else "a gain"
            return f"The log shows {what} over the behaviour of {self.gain}."
        if self.gain.high < 0:
            return "The log shows this policy to be worse than the behaviour."
        if self.method == "safe" and not self.changed.any():
            return "The log cannot show an improvement, so the policy is to go on as before."
        if self.method == "safe":
            return (
                "The held-out rows favour the changes, but the log cannot show how much they "
                f"gain, if anything: {self.gain}."
            )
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
        """A row for each state in the log.

        Returns
        -------
        DataFrame
            The state, the policy's likeliest `action` (blank for "go on as before"), the in-sample
            `value`, the action's probability (`share`), the rows of the action and of the state,
            and whether the state is `changed`.
        """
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
        """A row for each logged pair of state and action.

        Returns
        -------
        DataFrame
            The pair, its in-sample value `q`, its `probability` under the policy, and its `rows`.
            The probabilities are all 0 in a state where the policy is to go on as before.
        """
        return _widened(super().q_table(), {"rows": self.pair_counts})

    def summary(self) -> list[str]:
        """The sentences that the command prints: both values, the verdict and the coverage."""
        worth, on = "cost" if self.costs else "value", "held-out" if self.held_out else "all the"
        return [
            f"The logged behaviour's {worth} from the start is {self.behaviour}.",
            f"The policy's {worth}, judged on {on} rows, is {self.estimate}.",
            self.verdict,
            *([self._how_to_act()] if self.method == "safe" and self.changed.any() else []),
            str(self.coverage),
        ]

    def _how_to_act(self) -> str:
        changed, states = int(self.changed.sum()), self.coverage.states
        return (
            f"The policy gives an action in {changed:,} of {states:,} state{'s' * (states > 1)}. "
            "In any other, go on as before."
        )

    def __repr__(self) -> str:
        head = f"<Fit of {self.name} at gamma {self.gamma:.15g}: {self.method} policy>"
        return "\n".join([head, *self.summary(), *self.notes])


def _widened(frame: "pd.DataFrame", columns: dict[str, Any]) -> "pd.DataFrame":
    for name, column in columns.items():  # a user's column may have the same name
        frame.insert(frame.shape[1], name, column, allow_duplicates=True)
    return frame
