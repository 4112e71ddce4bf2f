"""From a choice of policy to a `Fit`, in the user's labels and units."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from tdlab.base.arrays import Flags, Floats, Offsets, frozen, offsets_of
from tdlab.base.intervals import Interval
from tdlab.logs.choices import Choice, Judge
from tdlab.logs.estimation import difference, spanning
from tdlab.logs.following import Following
from tdlab.logs.log import Log
from tdlab.logs.replaying import Replayed
from tdlab.logs.result import Coverage, Fit, LoggedPolicy, likeliest_then_best
from tdlab.mdp.labels import Labels
from tdlab.mdp.pairs import Pairs
from tdlab.mdp.policy import Policy
from tdlab.mdp.starts import ROUNDING
from tdlab.planning.linear.krylov import dot

_LARGEST_POSITION = 100_000  # a larger integer label is an id, and no place in an array
_NOTICEABLE = 0.005
_NO_COINCIDENCE = 10  # episodes that end at the same, latest step
_FOR_TABLES = 1e-6  # the tolerance of `values` and `q`


def report(
    judge: Judge, choice: Choice, method: str, min_count: int, replay: Replayed | None = None
) -> Fit:
    log = judge.log
    weights = choice.weights if choice.leaning is None else choice.leaning
    judge.behaviour.offered_to(judge.helper)
    in_the_sample = judge.ahead(_values, judge, weights, replay)
    one_action = _one_action(judge, choice)
    values, q = in_the_sample.result()
    values = np.where(log.pairs.counts > 0, values, np.where(_endings(log), 0.0, np.nan))
    changed = log.pairs.total(np.abs(choice.weights - judge.usual)) > 1e-9
    found, behaviour = choice.estimate.result(), judge.behaviour.result()
    same = found is behaviour
    pairs, position = _by_own_integers(log.pairs)

    def placed(per_state: Any, missing: Any) -> Any:
        result = np.full(len(pairs.states), missing)
        result[position] = per_state
        return frozen(result)

    return Fit(
        name=log.name,
        method=method,
        gamma=judge.counts.gamma,
        costs=log.costs,
        policy=LoggedPolicy(pairs, weights, placed(True, False), _tie_breaks(judge, choice, q)),
        values=placed(values, np.nan),
        pair_q=q,
        pair_counts=judge.counts.rows.astype(np.int64),
        changed=placed(changed & (not same), False),
        estimate=_in_user_units(_with_the_lean(choice, q), log),
        behaviour=_in_user_units(behaviour, log),
        gain=Interval(0.0, 0.0, 0.0) if same else difference(found, behaviour),
        one_action=one_action and _in_user_units(one_action, log),
        held_out=0 if choice.judged_by is judge.counts else int(choice.judged_by.rows.sum()),
        passes=replay.passes if replay else None,
        coverage=_coverage(judge, choice, min_count),
        notes=(*log.notes, *_notes(judge, choice, replay)),
    )


def _values(judge: Judge, weights: Floats, replay: Replayed | None) -> tuple[Any, Floats | None]:
    if replay:
        return replay.learned.values, replay.learned.pair_q
    policy = Following.of(judge.counts, weights, fearful=True, tolerance=_FOR_TABLES)
    values, sign = np.where(policy.blind == 1, np.nan, policy.values[:-1]), judge.log.sign
    return sign * values + 0.0, sign * policy.q + 0.0


def _tie_breaks(judge: Judge, choice: Choice, q: Floats | None) -> Floats | float:
    if choice.leaning is not None:
        return judge.logged_q  # as in `_one_action`, which does not wait for q
    return 0.0 if q is None else judge.log.sign * q


def _with_the_lean(choice: Choice, q: Any) -> Interval:
    """No rows are left to judge the lean, so its gain in the sample only widens the interval."""
    found, counts = choice.estimate.result(), choice.judged_by
    if choice.leaning is None:
        return found
    pairs = counts.log.pairs
    gains = pairs.total((choice.leaning - choice.weights) * q * counts.log.sign)
    gain = float(dot(pairs.total(found.use), gains))
    return found.widened(min(gain, 0), max(gain, 0), counts.returns)


def _one_action(judge: Judge, choice: Choice) -> Interval | None:
    """The value of always taking the likeliest action, if that is another policy."""
    if choice.leaning is None:
        return None
    pairs, counts = judge.pairs, choice.judged_by
    shown = likeliest_then_best(pairs, choice.leaning, judge.logged_q)
    taken = 1.0 * (pairs.action == shown.take(pairs.state))
    if (taken == choice.weights).all():
        return None
    tied = Policy.greedy(pairs, choice.weights).weights
    if (tied == taken).all():
        return judge.judged(counts, taken)
    fair = judge.ahead(judge.judged, counts, tied)  # every row had a say in breaking the ties
    own = judge.judged(counts, taken)
    return spanning(fair.result(), own)


def _endings(log: Log) -> Flags:
    """Of the states that no row leaves, those that only ever end an episode."""
    return ~log.unknown & log.entered(log.terminated)


def _in_user_units(interval: Interval, log: Log) -> Interval:
    low, high = sorted([log.sign * interval.low + 0.0, log.sign * interval.high + 0.0])
    return Interval(log.sign * interval.mean + 0.0, low, high)


def _by_own_integers(pairs: Pairs) -> tuple[Pairs, Offsets]:
    """The same pairs, with integer labels at their own positions, and where each state went."""
    (states, state_at), (actions, action_at) = map(_without_gaps, (pairs.states, pairs.actions))
    first = offsets_of(np.bincount(state_at[pairs.state], minlength=len(states)))
    return Pairs(states, actions, first, action_at[pairs.action].astype(np.int32)), state_at


def _without_gaps(labels: Labels) -> tuple[Labels, Offsets]:
    gaps = labels.names != range(len(labels))
    if gaps and all(type(label) is int and 0 <= label <= _LARGEST_POSITION for label in labels):
        return Labels(range(labels[-1] + 1), labels.noun, labels.columns), np.array(labels.names)
    return labels, np.arange(len(labels))


def _coverage(judge: Judge, choice: Choice, min_count: int) -> Coverage:
    log, found = judge.log, choice.estimate.result()
    supported = judge.counts.rows >= min_count
    return Coverage(
        rows=len(log),
        episodes=len(log.starts),
        states=int(np.count_nonzero(log.pairs.counts)),
        unknown_states=int(np.count_nonzero(log.unknown)),
        actions=len(log.actions),
        pairs=len(log.pairs),
        supported_pairs=int(np.count_nonzero(supported)),
        min_count=min_count,
        supported_steps=float(found.use[supported].sum() / (found.use.sum() + found.blind or 1.0)),
    )


def _notes(judge: Judge, choice: Choice, replay: Replayed | None) -> Iterator[str]:
    log, returns, found = judge.log, judge.counts.returns, choice.estimate.result()
    if len(unknown := np.flatnonzero(log.unknown)):
        others = f" and {len(unknown) - 1:,} more" if len(unknown) > 1 else ""
        yield (
            f"Nothing is known of what follows state {log.states[unknown[0]]!r}{others}. The "
            f"values assume the worst that the log allows: {log.sign * returns.feared + 0.0:.6g}."
        )
    if (timed := log.endings_by_the_clock()) >= _NO_COINCIDENCE:
        yield (
            f"{timed:,} episodes end at step {log.longest_episode:,}, and none goes further. If "
            "that is a time limit, flag those rows as truncated, not terminated: as endings they "
            "look like chance, which distorts every value."
        )
    if judge.counts.gamma == 1 and not judge.settled and returns.most[:-1].max() > 0:
        yield (
            "The search for a better policy did not settle, as happens at gamma 1 when some cycle "
            "of states pays and seldom or never ends. Use a gamma below 1."
        )
    lacking = (log.pairs.total(choice.weights) < 1 - ROUNDING) & (log.pairs.counts > 0)
    for state in np.flatnonzero(lacking)[:1]:
        yield f"In state {log.states[state]!r} the policy has no action, or one never logged there."
    if found.blind >= _NOTICEABLE:
        yield (
            f"With a chance of {found.blind:.0%} (discounted), the policy comes to a "
            "state or an action that the rows do not show. The interval allows for the best and "
            "the worst there."
        )
    if math.isinf(found.low):
        yield "The log has too few rows, or too little variety, to put any bounds on a value."
    if len(log.starts) == 1 and judge.start.shares[log.starts[0]] == 1:
        first = log.states[log.starts[0]]
        yield f"The log is one episode, so the start is taken to be its first state, {first!r}."
    if replay and replay.unsettled is not None:
        yield (
            f"Not converged: the last {replay.passes // 2:,} of {replay.passes:,} passes changed "
            f"an estimate by {replay.unsettled:.2g}."
        )
