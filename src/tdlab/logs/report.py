"""From a choice of policy to a `Fit`, in the user's labels and units."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tdlab.base.arrays import Floats, Offsets, frozen, offsets_of
from tdlab.base.intervals import Interval
from tdlab.logs.estimation.chain import PolicyChain
from tdlab.logs.estimation.choices import Choice, Estimator
from tdlab.logs.estimation.counts import Counts
from tdlab.logs.estimation.evaluation import PolicyValues
from tdlab.logs.estimation.intervals import difference
from tdlab.logs.log import Log
from tdlab.logs.replay import Replay
from tdlab.logs.result import Coverage, Fit, LoggedPolicy
from tdlab.mdp.binned import BinnedLabels
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.starts import ROUNDING

_LARGEST_POSITION = 100_000  # a larger integer label is an id, and no place in an array
_NOTICEABLE = 0.005  # a chance
_TOLERANCE = 1e-6  # of `values` and `q`


def report(
    estimator: Estimator, choice: Choice, method: str, min_count: int, replay: Replay | None = None
) -> Fit:
    counts, log = estimator.counts, estimator.counts.log
    values, q = _in_sample(counts, choice, replay)
    found, behaviour = choice.estimate, estimator.behaviour
    changed = log.pairs.total(np.abs(choice.weights - counts.frequencies)) > 1e-9
    pairs, position = _at_own_integers(log.own_pairs)

    def placed(per_state: Any, missing: Any) -> Any:
        result = np.full(len(pairs.states), missing)
        result[position] = per_state[: len(position)]
        return frozen(result)

    return Fit(
        name=log.name,
        method=method,
        gamma=counts.gamma,
        costs=log.costs,
        policy=LoggedPolicy(
            pairs, choice.weights * ~choice.as_before, placed(np.ones(log.end, bool), False)
        ),
        values=placed(values, np.nan),
        pair_q=q,
        pair_counts=counts.logged.astype(np.int64),
        changed=placed(changed, False),
        estimate=_in_user_units(found, log),
        behaviour=_in_user_units(behaviour, log),
        gain=Interval(0.0, 0.0, 0.0) if found is behaviour else difference(found, behaviour),
        held_out=choice.held_out,
        passes=replay.passes if replay else None,
        coverage=_coverage(counts, choice, min_count),
        notes=(*log.notes, *_notes(estimator, choice, method, replay)),
    )


def _in_sample(
    counts: Counts, choice: Choice, replay: Replay | None
) -> tuple[Floats, Floats | None]:
    """The values of the states and of the pairs. An ending is worth 0, and the unknown is NaN."""
    log = counts.log
    values: Any
    if replay:
        values, q = replay.learned.values, replay.learned.pair_q
        values = np.pad(values, (0, int(log.has_placeholder)))
    else:
        chain = PolicyChain(counts, choice.weights)
        policy = PolicyValues.of(chain, pessimistic=True, tolerance=_TOLERANCE)
        values = np.where(chain.unsupported == 1, np.nan, log.sign * policy.values[:-1] + 0.0)
        q = log.sign * policy.q + 0.0
    is_ending = np.zeros(log.end, bool)
    is_ending[log.next_state[log.terminated]] = True
    never_left = np.where(is_ending & ~log.unknown, 0.0, np.nan)
    return np.where(log.pairs.counts > 0, values, never_left), q


def _in_user_units(interval: Interval, log: Log) -> Interval:
    low, high = sorted([log.sign * interval.low + 0.0, log.sign * interval.high + 0.0])
    return Interval(log.sign * interval.mean + 0.0, low, high)


def _at_own_integers(pairs: Pairs) -> tuple[Pairs, Offsets]:
    """The same pairs, with integer labels at their own positions, and where each state went."""
    (states, state_at), (actions, action_at) = map(_without_gaps, (pairs.states, pairs.actions))
    first = offsets_of(np.bincount(state_at[pairs.state], minlength=len(states)))
    return Pairs(states, actions, first, action_at[pairs.action].astype(np.int32)), state_at


def _without_gaps(labels: Labels) -> tuple[Labels, Offsets]:
    gaps = labels.names != range(len(labels)) and not isinstance(labels, BinnedLabels)
    if gaps and all(type(label) is int and 0 <= label <= _LARGEST_POSITION for label in labels):
        return Labels(range(labels[-1] + 1), labels.noun, labels.columns), np.array(labels.names)
    return labels, np.arange(len(labels))


def _coverage(counts: Counts, choice: Choice, min_count: int) -> Coverage:
    log, visits, supported = counts.log, choice.estimate.visits, counts.logged >= min_count
    steps = visits.sum() + choice.estimate.unsupported
    return Coverage(
        rows=len(log),
        episodes=len(log.starts),
        states=int(np.count_nonzero(log.pairs.counts)),
        unknown_states=int(np.count_nonzero(log.unknown[: len(log.states)])),
        actions=len(log.actions),
        pairs=len(log.pairs),
        supported_pairs=int(np.count_nonzero(supported)),
        min_count=min_count,
        supported_steps=float(visits[supported].sum() / (steps or 1.0)),
    )


def _notes(
    estimator: Estimator, choice: Choice, method: str, replay: Replay | None
) -> Iterator[str]:
    counts, log, found = estimator.counts, estimator.counts.log, choice.estimate
    if unknown := _unknown(counts):
        yield (
            f"Nothing is known of what follows {unknown}. The in-sample values assume the worst "
            f"that the log allows: {log.sign * counts.returns.pessimistic + 0.0:.6g}."
        )
    if choice.unbounded:
        yield (
            "At gamma 1 there is no best policy, since some cycle of states pays and seldom or "
            "never ends. So nothing is changed. Use a gamma below 1."
        )
    if method == "given" and choice.as_before.any():
        silent = _some_states(log, np.unique(log.pairs.state[choice.as_before]))
        yield f"The policy gives no action in {silent}, so it is taken to go on as before there."
    unlogged = (log.pairs.total(choice.weights) < 1 - ROUNDING) & (log.pairs.counts > 0)
    if unlogged.any():
        states = _some_states(log, np.flatnonzero(unlogged))
        yield f"In {states} the policy takes an action that was never logged there."
    if found.unsupported >= _NOTICEABLE:
        yield (
            f"With a chance of {found.unsupported:.0%} (discounted), the policy comes to a "
            "state or an action that the rows do not show. The interval allows for the best and "
            "the worst there."
        )
    if math.isinf(found.low):
        yield "The log has too few rows, or too little variety, to put any bounds on a value."
    if len(log.starts) == 1 and estimator.start.shares[log.starts[0]] == 1:
        first = log.states[log.starts[0]]
        yield f"The log is one episode, so the start is taken to be its first state, {first!r}."
    if replay and replay.last_change is not None:
        yield (
            f"Not converged: the last {replay.passes // 2:,} of {replay.passes:,} passes changed "
            f"an estimate by {replay.last_change:.2g}."
        )


def _unknown(counts: Counts) -> str | None:
    """In words, where the counted model has a gap."""
    log, outcomes = counts.log, counts.outcomes
    if len(states := np.flatnonzero(log.unknown[: len(log.states)])):
        return _some_states(log, states)
    if log.has_placeholder and len(gaps := np.flatnonzero(outcomes.target == len(log.states))):
        pairs = outcomes.first.searchsorted(gaps, "right") - 1
        return f"some action in {_some_states(log, np.unique(log.pairs.state[pairs]))}"
    return None


def _some_states(log: Log, states: Any) -> str:
    others = f" and {len(states) - 1:,} more" if len(states) > 1 else ""
    return f"state {log.states[states[0]]!r}{others}"
